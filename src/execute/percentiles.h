// Finds two exact percentiles of a volume that no memory holds, for a `rescale` step.
//
// The method is radix selection. Each voxel's bits are turned into a key that sorts as its value
// does. One sweep over the volume makes a histogram of the next 16 bits of the keys that begin with
// the bits found so far, and that tells the next 16 bits of the voxels sought. Counts add up
// exactly, so the answer does not depend on how the volume is cut into blocks or dealt to ranks.
//
// src/execute/passes.c calls all of this on the main thread, and the workers or the device count.
#pragma once

#include "io/array/output_writer.h"
#include "kernels/digits.h"
#include "parallel/message.h"
#include "src/execute/consumer.h"

// Each of the two percentiles lies between two neighbours in the sorted data.
enum { SOUGHT_VOXELS = MOST_PREFIXES };

// What the finished sweeps have found. Partial outputs store these bytes, so the layout is fixed.
typedef struct {
    int64_t sweeps_done;
    int64_t finite_voxels;          // NaN and infinities are left out of the percentiles.
    uint64_t prefix[SOUGHT_VOXELS]; // The leading bits of each sought voxel's key.
    int64_t place[SOUGHT_VOXELS];   // Its place in order among the voxels with that prefix.
} PercentileProgress;

typedef struct {
    DType type;
    double percent[2];
    Pool *pool;
    PercentileProgress progress;
    int64_t *histogram; // What this rank has counted of the present sweep.

    // The rest is set by percentile_search_resume().
    const Ranks *ranks;
    OutputWriter *output;
    int note_number;
    char *loaded_note;
    Resumed resumed;       // The boxes of the present sweep that earlier runs counted.
    Message counted_boxes; // The boxes that `histogram` covers.
} PercentileSearch;

// The functions of this first group involve no other rank and no file.

// Close the search after a failure too.
bool percentile_search_open(PercentileSearch *search, DType type, const double percent[2],
                            Pool *pool, Error *error);
void percentile_search_close(PercentileSearch *search);

// Begins to add a dense block to the histogram, as tasks of `group`.
bool percentile_search_count(const PercentileSearch *search, const View *block, TaskGroup *group,
                             Error *error);

// Adds the counts that the consumer's query gave. Several threads may do so at once.
void percentile_search_add(const PercentileSearch *search, const uint32_t *counts);

// Takes the next bits from a histogram that covers the whole volume, and empties it.
void percentile_search_narrow(PercentileSearch *search);

bool percentile_search_is_done(const PercentileSearch *search);

// Once the search is done: what np.percentile gives for the finite voxels, or zeros if none is.
void percentile_search_values(const PercentileSearch *search, double values[2]);

// The second group shares a search among ranks, and keeps it in a note of the partial output. It is
// saved within a sweep too, since one sweep of a large volume may outlast a job's time limit.

// Collective. Ties a newly opened search to a note, and continues from it if an earlier run left
// it.
bool percentile_search_resume(PercentileSearch *search, const Ranks *ranks, OutputWriter *output,
                              int note_number, Error *error);

// Counts the blocks of a sweep.
BlockConsumer percentile_search_consumer(PercentileSearch *search);

// Collective, once every block has been counted. Sums the ranks' histograms, narrows and saves.
bool percentile_search_end_sweep(PercentileSearch *search, Error *error);

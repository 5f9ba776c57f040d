// Exact percentiles of a volume that no memory holds, by radix selection: each round counts the
// next 16 bits of the voxels that share the bits found so far. Counts add up over blocks and ranks.
#pragma once

#include "core/pool.h"
#include "core/view.h"
#include "src/steps/graph.h"

// Each of two percentiles lies between two voxels of the sorted data.
enum { SOUGHT_VOXELS = 4, DIGIT_VALUES = 1 << 16, HISTOGRAM_BINS = SOUGHT_VOXELS * DIGIT_VALUES };

// Starts zeroed. It is stored with a partial output, so its layout is part of that format.
typedef struct {
    int64_t rounds_done;
    int64_t finite_voxels;
    uint64_t prefix[SOUGHT_VOXELS]; // The leading bits of each sought voxel's key.
    int64_t place[SOUGHT_VOXELS];   // Its place among the voxels with that prefix.
} Selection;

int selection_rounds(DType type);

// Starts to add a dense block to `histogram`, which has HISTOGRAM_BINS counts.
bool selection_count(const Selection *selection, const View *block, int64_t *histogram, Pool *pool,
                     TaskGroup *group, Error *error);

// Ends a round, given the histogram of the whole volume.
void selection_narrow(Selection *selection, DType type, const double percent[2],
                      const int64_t *histogram);

// After the last round: what np.percentile gives. Zeros if no voxel is finite.
void selection_values(const Selection *selection, DType type, const double percent[2],
                      double values[2]);

// Gives the stage's ops the two values that were found. If their distance does not suit float32,
// the stage computes in float64. That changes no node's type, so the plan still holds.
bool percentiles_fill_in(Stage *stage, const double values[2], Error *error);

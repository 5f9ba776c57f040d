// One percentile search on all ranks. It keeps its state in a note of the output, within a sweep
// too: one sweep of a large volume may outlast a job's time limit.
#pragma once

#include "io/array/writer.h"
#include "parallel/message.h"
#include "src/execute/percentiles.h"
#include "src/execute/slot.h"

// The caller sets the first four, and zeroes the rest.
typedef struct {
    const Ranks *ranks;
    Pool *pool;
    Writer *output;
    int note;
    Selection selection;
    Resumed resumed;    // What earlier runs counted of this sweep.
    int64_t *histogram; // This rank's part. A save moves it to rank 0,
    Message boxes;      // along with the boxes that it counts.
    char *loaded;
} Ranking;

Sink ranking_sink(Ranking *ranking);

// The first two are collective. Close the ranking after a failure too.
bool ranking_open(Ranking *ranking, Error *error);
bool ranking_end_sweep(Ranking *ranking, DType type, const double percent[2], Error *error);
void ranking_close(Ranking *ranking);

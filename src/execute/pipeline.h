// Runs one pass: keeps a rank's slots full until its slab is done, and ends with all other ranks.
#pragma once

#include "io/array/writer.h"
#include "src/execute/slot.h"

typedef struct {
    const Ranks *ranks;
    const Resumed *resumed;
    const char *label; // For the progress display; NULL for none.
} PassSetting;

// This rank's, except for the blocks resumed, which are all ranks'.
typedef struct {
    int64_t blocks_resumed;
    Losses losses;
} PassTally;

// Collective. It picks the route's number of slots. A stop is an error with STATUS_STOPPED.
// No work is in flight when it returns.
bool pipeline_run(Route *route, const PassSetting *setting, PassTally *tally, Error *error);

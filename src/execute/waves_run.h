// Takes a scratch pass through its waves (src/plan/waves.h), and keeps the files that let a later
// run continue it. passes.c calls this on the main thread, and computes each wave itself as if it
// were a pass. Only the calls that can fail, and waves_close(), are collective.
//
// Three scratch files take turns: the wave, the running totals before it, and those after it. A
// note says how far the pass has come. Each file's journals are tied to the range of the node that
// it holds, so wherever a run is killed, no file can be taken for another wave's.
#pragma once

#include "src/execute/passes_settings.h"
#include "src/execute/pipeline.h"

// What the note holds. Indices are those of the pass's node along the reduced axis.
typedef struct {
    int64_t stage_count; // The running totals of other stages are of no use.
    int64_t wave;        // The number of the wave in work, from 1.
    int64_t first, end;  // Its indices. The running totals have taken in all before it.
} WaveProgress;

typedef struct {
    const PassesSettings *settings;
    const Pass *pass;
    bool is_in_waves; // False if the node is to be stored whole, and then only close it.
    WaveProgress progress;
    Reader *totals; // NULL before the first wave is added.
    Pass wave;      // These three are for the wave in work.
    WaveShares shares;
    Writer *writer;
} WavesRun;

// Finds out how far earlier runs came. A node that one of them has begun, in waves or whole, is
// continued in the same way whatever the plan says. Close the run after a failure too.
bool waves_open(WavesRun *run, const PassesSettings *settings, const Pass *pass, Error *error);

bool waves_remain(const WavesRun *run);

// The pass's blocks that lie before the wave in work.
int64_t waves_blocks_done(const WavesRun *run);

// Sets `wave`, `shares` and `writer`. It moves the node within the graph, so that index 0 is the
// wave's first.
bool waves_begin_wave(WavesRun *run, Error *error);

// Adds the wave to the running totals, once all of it is written and flushed.
bool waves_end_wave(WavesRun *run, Error *error);

// After the last wave, gives the reader that stands for the node, which the caller must close. It
// holds the later stages' finished totals, so their groups in the graph are cut to one index each.
Reader *waves_finish(WavesRun *run);

void waves_close(WavesRun *run);

// Adds one wave of a long reduction (src/plan/waves.h) to the running totals of its later stages.
// Each rank takes a share of the result's voxels through the whole wave, in the order that those
// stages would. The cores do this on any back end, since a wave is small beside what it was reduced
// from. waves_run.c calls it on the main thread.
#pragma once

#include "src/execute/passes_settings.h"

typedef struct {
    const PassesSettings *settings;
    const Pass *pass;
    int64_t first, end; // The indices of the pass's node that the wave holds, from its index 0.
    Reader *wave;
    Reader *old_totals; // NULL for the first wave.
    Writer *new_totals;
} WaveAddition;

// Collective. Writes and flushes what an earlier run has not stored of the new totals.
bool wave_totals_add(const WaveAddition *addition, Error *error);

// Reads one run of a scaling study back from its JSON report, and keeps what is needed to compare
// it with others. study.c calls it, on the main thread.
#pragma once

#include "core/memory.h"
#include "core/phase.h"

// What must be equal in two runs for their times to be comparable.
typedef enum {
    TRAIT_JOB,
    TRAIT_INPUT,
    TRAIT_SIZE,
    TRAIT_VERSION,
    TRAIT_BACKEND,
    TRAIT_THREADS,
    TRAIT_CORES,
    TRAIT_IO,
    TRAIT_COUNT
} Trait;

// The figures of which a study takes medians. From FIGURE_PHASE_MAX on there is one for each
// Phase: the busy seconds of its slowest rank.
typedef enum {
    FIGURE_SECONDS,
    FIGURE_RATE, // Stored GB read and written, a second.
    FIGURE_IMBALANCE,
    FIGURE_PHASE_MAX,
    FIGURE_COUNT = FIGURE_PHASE_MAX + PHASE_COUNT
} Figure;

typedef struct {
    const char *path;
    int ranks;
    const char *unfinished; // The status of an output that is not done; NULL if all are.
    double figure[FIGURE_COUNT];
    double voxels; // Of all inputs.
    const char *trait[TRAIT_COUNT];
    bool shares_gpus, is_resumed;
} Trial;

// Refuses a file that is not a report. The texts are in the arena.
bool trial_read(const char *path, Trial *trial, Arena *arena, Error *error);

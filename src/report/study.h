// A scaling study: runs grouped by their number of ranks, and compared with those on the fewest.
#pragma once

#include "core/text.h"
#include "core/warnings.h"
#include "src/report/trial.h"

typedef struct {
    const Trial *trials; // Fastest first.
    int trial_count;
    double median[FIGURE_COUNT];
    double speed_up, efficiency;
    Phase limit;
    unsigned raised; // What would mislead: a bit for each flag,
    Text flags;      // and the same as words between spaces.
} StudyRow;

typedef struct {
    bool is_weak;
    StudyRow *rows; // By rising number of ranks.
    int row_count;
} Study;

// Fills the rows, in the arena. Each flag is explained in a warning, as is each run left out.
bool study_make(Study *study, char *const *paths, int path_count, Arena *arena, Warnings *warnings,
                Error *error);

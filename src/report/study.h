// A scaling study, for `volproc scaling`. It groups the reports of several runs by their number of
// ranks, and compares each group with the one on the fewest. It needs no MPI, and is for the main
// thread.
#pragma once

#include "core/text.h"
#include "core/warnings.h"
#include "src/report/trial.h"

typedef struct {
    const Trial *trials; // Fastest first.
    int trial_count;
    double median[FIGURE_COUNT];
    double speed_up, efficiency;
    Phase limit;     // The phase that was busy for longest.
    unsigned raised; // A bit for each flag. A flag marks a way in which the row could mislead.
    Text flags;      // The names of the raised flags, with spaces between them.
} StudyRow;

typedef struct {
    bool is_weak;   // The input grows with the ranks, so the ideal time is constant.
    StudyRow *rows; // By rising number of ranks.
    int row_count;
} Study;

// Fills the rows, in the arena. Each flag is explained in a warning, as is each run left out.
bool study_make(Study *study, char *const *paths, int path_count, Arena *arena, Warnings *warnings,
                Error *error);

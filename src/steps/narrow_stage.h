// Carries a subset through one stage's primitive, as far as its use of each axis allows (see
// AxisUse). narrow.c calls this for each stage.
#pragma once

#include "src/steps/subset.h"

// Widens a subset of a stage's node to what the stage can compute. Along an axis that it mixes or
// pads, that is a whole range, and the `map` of its user then does the skipping.
void subset_fit_stage(Subset *subset, const Stage *stage, Map *map);

// Finds what a stage's primitive reads of one input for a subset of its kernel indices. A table of
// indices is rewritten to match. `users` is from graph_count_users().
bool input_needed(Graph *graph, const int *users, const Stage *stage, int input,
                  const Subset *kernel, Subset *needed, Error *error);

// Makes a stage agree with inputs that have been cut down. Along most axes, its indices become
// places among those that are kept. Where the work depends on the position, they stay as they were,
// and the maps on either side make up the difference.
void stage_renumber(Stage *stage, const Subset *kernel, const Subset *needed);

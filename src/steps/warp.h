// What the shift step shares with the warp step, for when its distances come from a table.
#pragma once

#include "src/steps/flow.h"

// clang-format off
#define POSITION_KEYS \
    {"dataset", KEY_TEXT, .example = "\"/positions\""}, \
    {"file", KEY_TEXT, .example = "\"positions.h5\""}, \
    {"source", KEY_TEXT, .example = "\"positions\""}
// clang-format on

// Checks those keys and the resampling's. `needs` says what a step without any of them lacks.
bool positions_check(const Value *step, const char *needs, Error *error);

// Shifts each index of axis 0 by its row of the table that the flow's step names.
bool flow_shift_frames(Flow *flow, Error *error);

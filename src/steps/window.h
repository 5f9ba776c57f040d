// Reads the keys that all filters share: `size` or `sigma`, `mode` and `cval`. The filters' steps
// call this as they are lowered.
#pragma once

#include "src/steps/flow.h"

extern const char *const filter_mode_names[];

// clang-format off
#define FILTER_MODE_KEYS \
    {"mode", KEY_CHOICE, .choices = filter_mode_names, .example = "\"nearest\""}, \
    {"cval", KEY_VOXEL, .example = "0"}

#define FILTER_SIZE_KEY(longest) \
    {"size", KEY_INTEGER, ONE_OR_UP_TO(AXES), .least = 1, .most = (longest), .required = true, \
     .example = "[1, 3, 3]"}
// clang-format on

// Spreads `size` or `sigma` over the axes: a list is for the last axes, and one number is for the
// last three, or for all if there are fewer. The other axes get `rest`.
bool filter_numbers_read(const Value *numbers, const Shape *shape, double rest,
                         double by_axis[AXES], Error *error);

// The same for a key of the flow's step. It warns if one number reaches across channels or time.
bool filter_widths_read(const Flow *flow, const char *key, double rest, double by_axis[AXES],
                        Error *error);

// A window of one voxel over a shape.
Window window_start(const Shape *shape, Mode mode);

// A window of one voxel over the flow, with the `mode` of the flow's step. It sets `cval` to the
// step's, or to NULL if there is none or the mode has no use for it.
Window window_read_mode(const Flow *flow, const Value **cval);

// The same, with the step's `size`.
bool window_read(const Flow *flow, Window *window, const Value **cval, Error *error);

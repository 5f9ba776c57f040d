// Moves a 1D dataset as the steps move the axis that it describes.
#pragma once

#include "io/formats/hdf5/metadata/carry.h"

// The length of a 1D dataset, or -1 for any other object.
int64_t follower_length(hid_t object);

// Whether that many entries fit an axis, or the first member's share of a concatenated one.
bool follower_spans(const DatasetInfo *input, int input_axis, int64_t length);

// Writes `source` at `path`, moved as `input_axis` is, unless it is there already. Where that has
// no meaning, it warns and gives NULL.
Twin *follower_place(Carry *carry, hid_t source, int input_axis, const char *path);

// Whether `path` is free for that, or holds just that.
bool follower_fits(Carry *carry, hid_t source, int input_axis, const char *path);

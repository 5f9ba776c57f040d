// Writes "followers": 1D datasets that describe an axis, such as the angles of projections. When
// the steps flip, crop or resample the axis, the same is done to its follower.
#pragma once

#include "io/formats/hdf5/metadata/carry.h"

// Whether a dataset of `length` entries can describe an axis. On an axis that is concatenated, it
// may cover just the first member, since the other members' are appended to it.
bool follower_spans(const DatasetInfo *input, int input_axis, int64_t length);

// Writes `source` at `path`, moved as `input_axis` is, unless it is there already. If it cannot
// follow the steps, this warns and returns NULL.
ObjectPair *follower_place(Carryover *carry, hid_t source, int input_axis, const char *path);

// Whether follower_place() may use `path`: it is free, or already holds the same follower.
bool follower_fits(Carryover *carry, hid_t source, int input_axis, const char *path);

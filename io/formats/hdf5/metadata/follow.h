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

// `path` if the follower fits there, and otherwise that path with its axis's number appended. One
// dataset may describe two axes that the steps treat differently.
const char *follower_choose_path(Carryover *carry, hid_t source, int input_axis, const char *path);

// Where the voxels of an output axis lie along its input axis.
AxisSamples follower_samples(const Carryover *carry, int output_axis);

// Whether output.copy names this very path, which is then reserved for the unchanged object.
bool path_is_reserved(Carryover *carry, const char *path);

// Creates a dataset with the shape of `like`, but `count` entries along axis 0. An unlimited netCDF
// dimension stays unlimited. Without `like` it is 1D, and without `data` it reads as NaN.
void follower_create(Carryover *carry, const char *path, hid_t like, int64_t count, hid_t type,
                     hid_t memory_type, const void *data);

// Times and checks one piece of work on a rig that has begun a suite.
#pragma once

#include "src/bench/rig.h"

typedef struct {
    Text name;
    DType type;
    Shape shape;
    const char *job; // In TOML. NULL for a copy or a transfer.
    int64_t bytes;   // The least that must move: each input once, and the result.
    double seconds;
    Text fault; // The first wrong voxel that was seen, or empty.
} Measurement;

// The platform's own copy of as many bytes as the volume has.
bool measure_copy(Rig *rig, Measurement *result, Error *error);

// A part of the volume, from pinned memory to the device or back.
bool measure_transfer(Rig *rig, const char *name, Phase direction, Measurement *result,
                      Error *error);

// The kernels that the case's job is lowered to, on the whole volume as one block.
bool measure_case(Rig *rig, const Case *job, Arena *arena, Measurement *result, Error *error);

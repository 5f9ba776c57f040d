// Times one piece of work, and checks its result. A case goes through the same parsing and lowering
// as a user's job, so the benchmark runs the kernels that jobs run. bench.c calls these functions
// on the main thread, with a rig that has begun a suite.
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

static inline bool measurement_is_wrong(const Measurement *measured) {
    return measured->fault.text[0] != '\0';
}

static inline double measurement_gb_per_s(const Measurement *measured) {
    return 1e-9 * (double)measured->bytes / measured->seconds;
}

// Times the platform's own copy of as many bytes as the volume has.
bool measure_copy(Rig *rig, Measurement *result, Error *error);

// Times the upload of a part of the volume from pinned memory, or its download.
bool measure_transfer(Rig *rig, const char *name, Phase direction, Measurement *result,
                      Error *error);

// Times the kernels of a case's job, on the whole volume as one block, and compares samples of the
// result with the reference. The job's text is kept in the arena.
bool measure_case(Rig *rig, const Case *spec, Arena *arena, Measurement *result, Error *error);

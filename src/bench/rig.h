// A back end with the buffers that the benchmark's cases share.
#pragma once

#include "kernels/backend.h"
#include "src/bench/reference.h"

enum { RIG_STAGES = 3 }; // Order 3 has two prefilters before it.

// Starts zeroed, but for the first two. Close it after a failure too.
typedef struct {
    const Backend *backend;
    int repeats; // The most runs of a case; slow ones get fewer.
    Pool *pool;
    Queue *queue;
    Buffer host; // What uploads read and downloads write.
    bool is_pinned;

    const Suite *suite;
    Buffer input[INPUTS], stage[RIG_STAGES];
} Rig;

// The most memory of the back end that suites of a shape take.
int64_t rig_bytes(const Shape *shape);

bool rig_open(Rig *rig, int threads, Error *error);
bool rig_close(Rig *rig, Error *error);

// Drops the last suite's buffers. The suite must outlive its use.
bool rig_begin_suite(Rig *rig, const Suite *suite, Error *error);

// An input's buffer, which is filled with noise when first asked for.
const Buffer *rig_input(Rig *rig, int input, Error *error);

// A stage's buffer, poisoned so that no earlier result can pass for its own.
const Buffer *rig_stage(Rig *rig, int stage, const BufferLayout *layout, Error *error);

// As the suite asks: pitched, or in one row.
BufferLayout rig_layout(const Rig *rig, DType type, const Box *box);
BufferLayout unpadded_layout(DType type, const Box *box);

// The most voxels that the host buffer moves at once, from the start of the suite's volume.
Box rig_first_piece(const Rig *rig);

// Reads single voxels of a buffer that holds all of `shape`, in the suite's type.
bool rig_sample(Rig *rig, const Buffer *buffer, const Shape *shape, const Box *voxels, int count,
                double *values, Error *error);

typedef bool (*Enqueue)(Rig *rig, const void *work, Error *error);

// The best of some runs.
bool rig_time(Rig *rig, Enqueue enqueue, const void *work, double *seconds, Error *error);

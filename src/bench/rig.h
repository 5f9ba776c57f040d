// The benchmark's test rig: a back end with its queue, and the input and result buffers that the
// cases of a suite share. It fills the inputs, times work and reads voxels back. The rest of
// src/bench calls it on the main thread.
#pragma once

#include "kernels/backend.h"
#include "src/bench/reference.h"

// The most kernels in a case: a cubic rotation has two prefilters before its resampling.
enum { RIG_STAGES = 3 };

// The most tables in a case: a warp's two formulas may each have one for each index.
enum { RIG_TABLES = 6 };

// What buffers are filled with before a result is written to them.
enum { POISON_BYTE = 0xfe };

// The caller sets `backend` and `repeats`, and zeroes the rest. A rig must be closed even if
// opening it failed.
typedef struct {
    const Backend *backend;
    int repeats; // The most runs of a case; slow ones get fewer.
    Pool *pool;
    Queue *queue;
    Buffer host; // What uploads read and downloads write.
    bool is_pinned;

    const Suite *suite;
    Buffer input[INPUTS], stage[RIG_STAGES], table[RIG_TABLES];
} Rig;

// The most of the back end's memory that any suite of this shape takes.
int64_t rig_bytes(const Shape *shape);

bool rig_open(Rig *rig, int threads, Error *error);
bool rig_close(Rig *rig, Error *error);

bool rig_release_buffers(Rig *rig, Error *error);

// Frees the buffers of the suite before. The rig keeps the pointer to this one.
bool rig_begin_suite(Rig *rig, const Suite *suite, Error *error);

// An input's buffer, which is filled with noise when first asked for.
const Buffer *rig_input(Rig *rig, int input, Error *error);

// A buffer for a kernel's result. It is overwritten with a marker byte first, so that an earlier
// case's result cannot pass for this one's.
const Buffer *rig_stage(Rig *rig, int stage, const BufferLayout *layout, Error *error);

// Uploads a small table from the host, and points its view at the copy.
bool rig_table(Rig *rig, int table, View *view, Error *error);

// The layout that the suite asks for: pitched, or unpadded, which is a single long row.
BufferLayout rig_layout(const Rig *rig, DType type, const Box *box);
BufferLayout unpadded_layout(DType type, const Box *box);

// Volumes are uploaded in pieces that fit the host buffer. This is the first, and none is larger.
Box rig_first_piece(const Rig *rig);

// Reads single voxels of a buffer that holds all of `shape`, in the suite's type.
bool rig_sample(Rig *rig, const Buffer *buffer, const Shape *shape, const Box *voxels, int count,
                double *values, Error *error);

// Waits for the queue, and gives the cost of its work.
bool rig_wait(Rig *rig, QueueTotals *totals, Error *error);

typedef bool (*Enqueue)(Rig *rig, const void *work, Error *error);

// Runs the work several times, and gives the shortest time.
bool rig_time(Rig *rig, Enqueue enqueue, const void *work, double *seconds, Error *error);

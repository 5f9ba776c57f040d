// One array being written, the output or a scratch array: what the writer's parts all need of it.
#pragma once

#include "core/workers.h"
#include "io/array/write/method.h"
#include "io/file/huge_pages.h"
#include "io/resume/journal.h"
#include "io/resume/state.h"
#include "parallel/ranks.h"

#include <hdf5.h>

typedef struct {
    const char *output; // The final name, which names every piece.
    const State *state;
    int number; // ARRAY_OUTPUT, or a scratch array's.
    Shape shape;
    DType type;
    Storage storage;
    const Ranks *ranks;
    const Workers *workers;
    Method method;
    int64_t offset;  // Of the first voxel or chunk.
    uint64_t token;  // Of a scratch array: see token.h.
    Path path;       // Of the file that this rank writes to.
    int file;        // Or -1.
    HugePages *huge; // Or NULL.
} Array;

int64_t array_bytes(const Array *array);
// Before any encoding.
int64_t array_chunk_bytes(const Array *array);
int64_t array_chunk_count(const Array *array);
// As HDF5 takes it. Chunks are numbered in C order.
void array_chunk_corner(const Array *array, int64_t number, hsize_t *corner);

// Whether ranks on more than one node write it.
bool array_spans_nodes(const Array *array);

// Whether chunks are appended as they come, and indexed at commit.
bool array_appends(const Array *array);

// Tells one shape, type and storage from another.
uint64_t array_layout(const Array *array);

JournalledArray array_journalled(const Array *array);

// Runs batches through a back end's coders, for the tests of each kind of stream.
#pragma once

#include "kernels/backend.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

// Bytes from malloc().
typedef struct {
    uint8_t *data;
    size_t size;
} Blob;

// Lists a test three times: for the host with threads in either order, and for the card. The test
// passes its `state` on to the functions below.
#define CODING_TESTS(function)                                                                     \
    {"host_" #function, function, NULL, NULL, "host"},                                             \
        {"host_backwards_" #function, function, NULL, NULL, "backwards"}, {                        \
        "cuda_" #function, rig_test_on_card, NULL, NULL, (void *)(function)                        \
    }

// Runs the test that is its state on the card. Where there is none, it skips before the test has
// allocated anything.
void rig_test_on_card(void **state);

// Both work on all the chunks that a dense host view touches, in C order, and `streams` has one
// for each. Encoding allocates them. Decoding says of each whether it was declined.
void rig_encode_view(void **state, const ChunkCoding *coding, const View *voxels, Blob *streams);
void rig_decode_view(void **state, const ChunkCoding *coding, const View *voxels,
                     const Blob *streams, bool *is_declined);

// The same for `count` chunks of one axis, whose voxels follow each other in memory.
void rig_encode_chunks(void **state, const ChunkCoding *coding, const void *voxels, int64_t count,
                       Blob *streams);
void rig_decode_chunks(void **state, const ChunkCoding *coding, void *voxels, int64_t count,
                       const Blob *streams, bool *is_declined);

// A coding for chunks of one axis.
ChunkCoding row_coding(StreamKind stream, DType type, int64_t voxels);

void blobs_free(Blob *blobs, int64_t count);

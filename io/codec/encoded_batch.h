// A batch of encoded chunks. It is plain data, so whatever stores it need not know who encoded it.
#pragma once

#include <stdint.h>

typedef struct {
    int64_t number; // Which chunk of its array this is. Chunks are numbered in C order.
    int64_t bytes;
} EncodedChunk;

typedef struct {
    const char *data; // The chunks' bytes in host memory, one after the other with no gap.
    int64_t bytes;    // The sum over the chunks.
    const EncodedChunk *chunks;
    int64_t count;
} EncodedBatch;

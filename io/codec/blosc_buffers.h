// Writes Blosc 1 buffers (core/blosc_format.h) around zstd, for the encoder, on any thread. c-blosc
// would allocate a compressor for each block, outside the memory budget, and offers only some of
// zstd's levels.
#pragma once

#include "core/blosc_format.h"

typedef struct {
    int64_t bytes;
    int element_bytes;
    bool is_shuffled; // Each block of the bytes has been shuffled already.
    int level;
} BloscContent;

struct ZSTD_CCtx_s;

int64_t blosc_buffer_bound(int64_t chunk_bytes);

// Gives the buffer's size, or one of zstd's error codes.
size_t blosc_buffer_encode(const BloscContent *content, struct ZSTD_CCtx_s *zstd,
                           const uint8_t *from, uint8_t *to);

// c-blosc's own buffer, with numcodecs' usual settings and a compressor such as "lz4", for the
// benchmark of decoders. It gives 0 after a failure.
size_t blosc_buffer_by_library(const char *compressor, int element_bytes, const uint8_t *from,
                               size_t bytes, uint8_t *to);

// Writes Blosc 1 buffers (core/blosc_format.h) around zstd, for the encoder, on any thread. c-blosc
// would allocate a compressor for each block, outside the memory budget, and offers only some of
// zstd's levels.
#pragma once

#include "core/blosc_format.h"
#include "io/codec/encoder.h"

int64_t blosc_buffer_bound(int64_t chunk_bytes);

// If the encoding shuffles, each block of `from` must be shuffled already. Gives the buffer's size,
// or one of zstd's error codes.
size_t blosc_buffer_encode(const Encoding *encoding, struct ZSTD_CCtx_s *zstd, const uint8_t *from,
                           uint8_t *to);

// Makes the streams of HDF5's LZ4 and bitshuffle filters. Both begin with the whole size and the
// size of a block, which the LZ4 blocks follow, each behind its stored size. The encoder and the
// benchmark call these functions on the workers, but any thread may.
#pragma once

#include <stddef.h>
#include <stdint.h>

// The most that either stream takes for `size` plain bytes.
size_t lz4_stream_bound(size_t size);

// Both write to `out`, which must have room for the bound, and give the size of the stream.
size_t lz4_stream_encode(const uint8_t *in, size_t size, uint8_t *out);
// `width` is the size of an element: 1, 2, 4 or 8.
size_t bitshuffle_lz4_encode(const uint8_t *in, size_t size, size_t width, uint8_t *out);

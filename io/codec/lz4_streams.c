#include "io/codec/lz4_streams.h"

#include "core/box.h"
#include "io/codec/shuffle.h"

#include <endian.h>
#include <lz4.h>
#include <string.h>

// Blocks have the sizes that the filters choose by default.
enum { BIT_BLOCK_BYTES = 8192, LZ4_BLOCK_BYTES = 1 << 30, HEADER_BYTES = 12, SIZE_BYTES = 4 };

size_t lz4_stream_bound(size_t size) {
    size_t blocks = size / BIT_BLOCK_BYTES + 1;
    return HEADER_BYTES + size +
           blocks * (SIZE_BYTES + LZ4_COMPRESSBOUND(BIT_BLOCK_BYTES) - BIT_BLOCK_BYTES);
}

static void put_size(uint8_t *out, size_t size) {
    uint32_t word = htobe32((uint32_t)size);
    memcpy(out, &word, sizeof word);
}

static uint8_t *put_header(uint8_t *out, size_t total, size_t block_bytes) {
    uint64_t word = htobe64(total);
    memcpy(out, &word, sizeof word);
    put_size(out + sizeof word, block_bytes);
    return out + HEADER_BYTES;
}

// LZ4 cannot fail when it is given room for its bound.
static size_t compress_block(const uint8_t *in, size_t size, uint8_t *out) {
    return (size_t)LZ4_compress_default((const char *)in, (char *)out, (int)size,
                                        LZ4_compressBound((int)size));
}

size_t lz4_stream_encode(const uint8_t *in, size_t size, uint8_t *out) {
    size_t block_bytes = (size_t)min_i64((int64_t)size, LZ4_BLOCK_BYTES);
    uint8_t *next = put_header(out, size, block_bytes);
    for (size_t done = 0; done < size; done += block_bytes) {
        size_t plain = (size_t)min_i64((int64_t)block_bytes, (int64_t)(size - done));
        size_t stored = compress_block(in + done, plain, next + SIZE_BYTES);
        if (stored >= plain) { // This filter stores a block as it was, if it would not shrink.
            stored = plain;
            memcpy(next + SIZE_BYTES, in + done, plain);
        }
        put_size(next, stored);
        next += SIZE_BYTES + stored;
    }
    return (size_t)(next - out);
}

// Elements past the last multiple of 8 follow the blocks as they were.
size_t bitshuffle_lz4_encode(const uint8_t *in, size_t size, size_t width, uint8_t *out) {
    _Alignas(64) uint8_t planes[BIT_BLOCK_BYTES], spare[BIT_BLOCK_BYTES];
    size_t shuffled = size - size % (8 * width);
    uint8_t *next = put_header(out, size, BIT_BLOCK_BYTES);
    for (size_t done = 0; done < shuffled; done += BIT_BLOCK_BYTES) {
        size_t plain = (size_t)min_i64(BIT_BLOCK_BYTES, (int64_t)(shuffled - done));
        shuffle_bits(in + done, planes, spare, plain / width, width);
        size_t stored = compress_block(planes, plain, next + SIZE_BYTES);
        put_size(next, stored);
        next += SIZE_BYTES + stored;
    }
    memcpy(next, in + shuffled, size - shuffled);
    return (size_t)(next - out) + size - shuffled;
}

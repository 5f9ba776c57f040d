#include "io/codec/blosc_buffers.h"

#include <blosc.h>
#include <endian.h>
#include <string.h>
#include <zstd.h>

// A block that does not shrink is stored as it is, but zstd needs some more room to find that out.
int64_t blosc_buffer_bound(int64_t chunk_bytes) {
    size_t block = (size_t)min_i64(chunk_bytes, BLOSC_BLOCK_BYTES);
    return BLOSC_HEADER_BYTES + divide_up(chunk_bytes, BLOSC_BLOCK_BYTES) * 2 * BLOSC_NUMBER_BYTES +
           chunk_bytes + (int64_t)(ZSTD_compressBound(block) - block + ZSTD_compressBound(0));
}

static uint8_t *put_number(uint8_t *to, size_t number) {
    uint32_t stored = htole32((uint32_t)number);
    memcpy(to, &stored, sizeof stored);
    return to + sizeof stored;
}

size_t blosc_buffer_encode(const BloscContent *content, struct ZSTD_CCtx_s *zstd,
                           const uint8_t *from, uint8_t *to) {
    int64_t bytes = content->bytes;
    uint8_t *offsets = to + BLOSC_HEADER_BYTES;
    uint8_t *end = offsets + divide_up(bytes, BLOSC_BLOCK_BYTES) * BLOSC_NUMBER_BYTES;
    for (int64_t done = 0; done < bytes; done += BLOSC_BLOCK_BYTES) {
        size_t plain = (size_t)min_i64(BLOSC_BLOCK_BYTES, bytes - done);
        uint8_t *stream = end + BLOSC_NUMBER_BYTES;
        size_t packed = ZSTD_compressCCtx(zstd, stream, ZSTD_compressBound(plain), from + done,
                                          plain, content->level);
        if (ZSTD_isError(packed))
            return packed;
        if (packed >= plain) {
            memcpy(stream, from + done, plain);
            packed = plain;
        }
        offsets = put_number(offsets, (size_t)(end - to));
        end = put_number(end, packed) + packed;
    }
    uint8_t *field = put_number(
        to, blosc_zstd_signature((uint32_t)content->element_bytes, content->is_shuffled));
    field = put_number(field, (size_t)bytes);
    field = put_number(field, (size_t)min_i64(bytes, BLOSC_BLOCK_BYTES));
    put_number(field, (size_t)(end - to));
    return (size_t)(end - to);
}

size_t blosc_buffer_by_library(const char *compressor, int element_bytes, const uint8_t *from,
                               size_t bytes, uint8_t *to) {
    enum { USUAL_LEVEL = 5 };
    int size = blosc_compress_ctx(USUAL_LEVEL, BLOSC_SHUFFLE, (size_t)element_bytes, bytes, from,
                                  to, bytes + BLOSC_HEADER_BYTES, compressor, 0, 1);
    return size > 0 ? (size_t)size : 0;
}

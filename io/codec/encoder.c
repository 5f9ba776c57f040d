#include "io/codec/encoder.h"

#include "core/compressors.h"
#include "io/codec/blosc_buffers.h"
#include "io/codec/differences.h"
#include "io/codec/lz4_streams.h"
#include "io/codec/shuffle.h"

#include <libdeflate.h>
#include <string.h>
#define ZSTD_STATIC_LINKING_ONLY // For a context in our own memory.
#include <zstd.h>

enum { CACHE_LINE = 64 };

int64_t encoding_bound(const Encoding *encoding) {
    size_t bytes = (size_t)encoding->chunk_bytes;
    if (encoding->framing == FRAMING_BLOSC)
        return blosc_buffer_bound(encoding->chunk_bytes);
    if (encoding->framing == FRAMING_GZIP)
        return (int64_t)libdeflate_gzip_compress_bound(NULL, bytes);
    switch (encoding->compression) {
    case COMPRESSION_GZIP: return (int64_t)libdeflate_zlib_compress_bound(NULL, bytes);
    case COMPRESSION_ZSTD: return (int64_t)ZSTD_compressBound(bytes);
    case COMPRESSION_BITSHUFFLE_LZ4: return (int64_t)lz4_stream_bound(bytes);
    default: return (int64_t)bytes;
    }
}

static int64_t zstd_frame_table_bytes(int level, int64_t plain_bytes) {
    return (int64_t)ZSTD_estimateCCtxSize_usingCParams(
        ZSTD_getCParams(level, (size_t)plain_bytes, 0));
}

// zstd's tables lie at the start of the workspace. If zstd allocated them, every worker's heap
// would keep a set after it was freed, however few workers encode at once.
static int64_t zstd_table_bytes(const Encoding *encoding) {
    if (encoding->compression != COMPRESSION_ZSTD)
        return 0;
    int64_t first = encoding->chunk_bytes, last = first;
    if (encoding->framing == FRAMING_BLOSC) { // A short last block may be searched in another way.
        first = min_i64(first, BLOSC_BLOCK_BYTES);
        last = (last - 1) % BLOSC_BLOCK_BYTES + 1;
    }
    return round_up(max_i64(zstd_frame_table_bytes(encoding->level, first),
                            zstd_frame_table_bytes(encoding->level, last)),
                    CACHE_LINE);
}

int64_t encoder_workspace_bytes(const Encoding *encoding, int capacity) {
    return zstd_table_bytes(encoding) + encoding->chunk_bytes + capacity * encoding_bound(encoding);
}

int64_t encoder_library_bytes(const Encoding *encoding) {
    if (encoding->compression != COMPRESSION_GZIP)
        return 0;
    Storage gzip = {.compression = COMPRESSION_GZIP, .level = encoding->level};
    return compressor_state_bytes(&gzip, encoding->chunk_bytes);
}

bool encoder_open(Encoder *encoder, const Encoding *encoding, int capacity, void *workspace,
                  const char *file, Error *error) {
    int64_t table_bytes = zstd_table_bytes(encoding);
    char *spare = (char *)workspace + table_bytes;
    *encoder = (Encoder){.encoding = *encoding,
                         .file = file,
                         .capacity = capacity,
                         .spare = spare,
                         .results = spare + encoding->chunk_bytes};
    if (encoding->compression != COMPRESSION_GZIP && encoding->compression != COMPRESSION_ZSTD)
        return true;
    if (encoding->compression == COMPRESSION_GZIP)
        encoder->gzip = libdeflate_alloc_compressor(encoding->level);
    else
        encoder->zstd = ZSTD_initStaticCCtx(workspace, (size_t)table_bytes);
    return encoder->gzip || encoder->zstd ||
           error_fail(error, "out of host memory for a compressor; lower run.threads");
}

void encoder_close(Encoder *encoder) {
    libdeflate_free_compressor(encoder->gzip);
}

static bool shuffles(const Encoding *encoding) {
    return encoding->shuffle && encoding->element_bytes > 1;
}

// Whether the bytes are shuffled, or turned into differences, before they are compressed.
static bool rearranges(const Encoding *encoding) {
    return shuffles(encoding) || encoding->predicted_row > 0;
}

static bool compresses(const Encoding *encoding) {
    return encoding->compression != COMPRESSION_NONE;
}

static char *next_result(const Encoder *encoder) {
    return encoder->results + encoder->batch.bytes;
}

// Rearranging and compressing each move the bytes to the other of two buffers, and they must end in
// the place of the next result. So they start there too, unless just one of the two is done.
void *encoder_input_buffer(const Encoder *encoder) {
    const Encoding *encoding = &encoder->encoding;
    return rearranges(encoding) == compresses(encoding) ? next_result(encoder) : encoder->spare;
}

static void rearrange(const Encoding *encoding, const uint8_t *from, uint8_t *to) {
    int64_t bytes = encoding->chunk_bytes, width = encoding->element_bytes;
    if (encoding->predicted_row > 0) {
        take_differences(from, to, bytes / width, encoding->predicted_row, encoding->element_bytes);
        return;
    }
    int64_t block = encoding->framing == FRAMING_BLOSC ? BLOSC_BLOCK_BYTES : bytes;
    for (int64_t done = 0; done < bytes; done += block)
        shuffle_bytes(from + done, to + done, (size_t)(min_i64(block, bytes - done) / width),
                      (size_t)width);
}

// Gives the size of the result, or else 0 or one of zstd's error codes.
static size_t pack(Encoder *encoder, const uint8_t *from, uint8_t *to, size_t room) {
    const Encoding *encoding = &encoder->encoding;
    size_t bytes = (size_t)encoding->chunk_bytes;
    if (encoding->compression == COMPRESSION_BITSHUFFLE_LZ4)
        return bitshuffle_lz4_encode(from, bytes, (size_t)encoding->element_bytes, to);
    if (encoding->framing == FRAMING_BLOSC)
        return blosc_buffer_encode(&(BloscContent){encoding->chunk_bytes, encoding->element_bytes,
                                                   encoding->shuffle, encoding->level},
                                   encoder->zstd, from, to);
    if (encoding->framing == FRAMING_GZIP)
        return libdeflate_gzip_compress(encoder->gzip, from, bytes, to, room);
    return encoder->gzip ? libdeflate_zlib_compress(encoder->gzip, from, bytes, to, room)
                         : ZSTD_compressCCtx(encoder->zstd, to, room, from, bytes, encoding->level);
}

// Gives the size of the result, or 0 after a failure.
static int64_t compress(Encoder *encoder, const char *from, char *to, Error *error) {
    size_t room = (size_t)encoding_bound(&encoder->encoding);
    size_t packed = pack(encoder, (const uint8_t *)from, (uint8_t *)to, room);
    if (packed > 0 && packed <= room)
        return (int64_t)packed;
    error_set(error, STATUS_FAILED, "cannot compress a chunk of '%s': %s; try a lower level",
              encoder->file, packed ? ZSTD_getErrorName(packed) : "it outgrew its bound");
    return 0;
}

bool encoder_add(Encoder *encoder, int64_t number, const void *plain, Error *error) {
    const Encoding *encoding = &encoder->encoding;
    char *result = next_result(encoder);
    const char *latest = plain;
    int64_t bytes = encoding->chunk_bytes;
    if (rearranges(encoding)) {
        char *rearranged = compresses(encoding) ? encoder->spare : result;
        rearrange(encoding, (const uint8_t *)latest, (uint8_t *)rearranged);
        latest = rearranged;
    }
    if (compresses(encoding)) {
        bytes = compress(encoder, latest, result, error);
        latest = result;
    }
    if (bytes == 0)
        return false;
    // A chunk that is stored as it is needs no copy, unless others must lie next to it.
    if (latest != result && encoder->capacity > 1)
        latest = memcpy(result, latest, (size_t)bytes);
    EncodedBatch *batch = &encoder->batch;
    if (batch->count == 0)
        batch->data = latest;
    encoder->chunks[batch->count++] = (EncodedChunk){number, bytes};
    batch->bytes += bytes;
    return true;
}

EncodedBatch encoder_take_batch(Encoder *encoder) {
    EncodedBatch batch = encoder->batch;
    batch.chunks = encoder->chunks;
    encoder->batch = (EncodedBatch){0};
    return batch;
}

#include "io/codec/encoder.h"

#include "core/compressors.h"
#include "io/codec/lz4_streams.h"
#include "io/codec/shuffle.h"

#include <libdeflate.h>
#include <string.h>
#define ZSTD_STATIC_LINKING_ONLY // For a context in our own memory.
#include <zstd.h>

enum { CACHE_LINE = 64 };

int64_t encoding_bound(const Encoding *encoding) {
    size_t bytes = (size_t)encoding->chunk_bytes;
    switch (encoding->compression) {
    case COMPRESSION_GZIP: return (int64_t)libdeflate_zlib_compress_bound(NULL, bytes);
    case COMPRESSION_ZSTD: return (int64_t)ZSTD_compressBound(bytes);
    case COMPRESSION_BITSHUFFLE_LZ4: return (int64_t)lz4_stream_bound(bytes);
    default: return (int64_t)bytes;
    }
}

// zstd's tables lie at the start of the workspace. If zstd allocated them, every worker's heap
// would keep a set after it was freed, however few workers encode at once.
static int64_t zstd_table_bytes(const Encoding *encoding) {
    if (encoding->compression != COMPRESSION_ZSTD)
        return 0;
    size_t bytes = ZSTD_estimateCCtxSize_usingCParams(
        ZSTD_getCParams(encoding->level, (size_t)encoding->chunk_bytes, 0));
    return round_up((int64_t)bytes, CACHE_LINE);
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

static bool compresses(const Encoding *encoding) {
    return encoding->compression != COMPRESSION_NONE;
}

static char *next_result(const Encoder *encoder) {
    return encoder->results + encoder->batch.bytes;
}

// Shuffling and compressing each move the bytes to the other of two buffers, and they must end in
// the place of the next result. So they start there too, unless just one of the two is done.
void *encoder_input_buffer(const Encoder *encoder) {
    const Encoding *encoding = &encoder->encoding;
    return shuffles(encoding) == compresses(encoding) ? next_result(encoder) : encoder->spare;
}

// Gives the size of the result, or 0 after a failure.
static int64_t compress(Encoder *encoder, const char *from, char *to, Error *error) {
    const Encoding *encoding = &encoder->encoding;
    size_t bytes = (size_t)encoding->chunk_bytes, room = (size_t)encoding_bound(encoding);
    if (encoding->compression == COMPRESSION_BITSHUFFLE_LZ4)
        return (int64_t)bitshuffle_lz4_encode((const uint8_t *)from, bytes,
                                              (size_t)encoding->element_bytes, (uint8_t *)to);
    size_t packed = encoder->gzip
                        ? libdeflate_zlib_compress(encoder->gzip, from, bytes, to, room)
                        : ZSTD_compressCCtx(encoder->zstd, to, room, from, bytes, encoding->level);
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
    if (shuffles(encoding)) {
        char *shuffled = compresses(encoding) ? encoder->spare : result;
        size_t width = (size_t)encoding->element_bytes;
        shuffle_bytes((const uint8_t *)latest, (uint8_t *)shuffled, (size_t)bytes / width, width);
        latest = shuffled;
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

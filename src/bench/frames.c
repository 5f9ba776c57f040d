#include "src/bench/frames.h"

#include "io/codec/blosc_buffers.h"
#include "io/codec/encoder.h"
#include "io/codec/lz4_streams.h"

#include <string.h>

enum { FRAME_AXIS = LAST_AXIS - 2, CACHE_LINE = 64 };

const BenchCodec BENCH_CODECS[STREAM_KINDS] = {
    {"shuffle", STREAM_PLAIN, true, {.kind = CODEC_NONE}, .compression = COMPRESSION_NONE},
    {"gzip", STREAM_GZIP, true, {.kind = CODEC_ZLIB}, .compression = COMPRESSION_GZIP},
    {"zstd", STREAM_ZSTD, true, {.kind = CODEC_ZSTD}, .compression = COMPRESSION_ZSTD},
    {"lz4", STREAM_LZ4, false, {.kind = CODEC_LZ4}, .compression = COMPRESSION_NONE},
    {"bitshuffle-lz4",
     STREAM_BITSHUFFLE_LZ4,
     false,
     {.kind = CODEC_BITSHUFFLE, .block_compressor = CODEC_LZ4},
     .compression = COMPRESSION_BITSHUFFLE_LZ4},
    {"zarr-gzip",
     STREAM_GZIP_MEMBER,
     false,
     {.kind = CODEC_GZIP},
     COMPRESSION_GZIP,
     .framing = FRAMING_GZIP},
    {"blosc-zstd",
     STREAM_BLOSC_ZSTD,
     true,
     {.kind = CODEC_BLOSC},
     COMPRESSION_ZSTD,
     .framing = FRAMING_BLOSC},
    {"blosc-lz4",
     STREAM_BLOSC_LZ4,
     true,
     {.kind = CODEC_BLOSC},
     .framing = FRAMING_BLOSC,
     .blosc_compressor = "lz4"},
    {"blosc-zlib",
     STREAM_BLOSC_ZLIB,
     true,
     {.kind = CODEC_BLOSC},
     .framing = FRAMING_BLOSC,
     .blosc_compressor = "zlib"}};

static Encoding batch_encoding(const FrameBatch *batch) {
    return (Encoding){.chunk_bytes = coding_chunk_bytes(&batch->coding),
                      .element_bytes = (int)dtype_size(batch->coding.type),
                      .shuffle = batch->codec->is_shuffled,
                      .compression = batch->codec->compression,
                      .level = 1,
                      .framing = batch->codec->framing};
}

static CodecChain batch_chain(const FrameBatch *batch) {
    CodecChain chain = {.chunk_bytes = (size_t)coding_chunk_bytes(&batch->coding)};
    if (batch->codec->is_shuffled && batch->codec->framing != FRAMING_BLOSC)
        chain.codec[chain.count++].kind = CODEC_SHUFFLE;
    if (batch->codec->decoder.kind != CODEC_NONE)
        chain.codec[chain.count++] = batch->codec->decoder;
    for (int i = 0; i < chain.count; i++)
        chain.codec[i].element_bytes = (size_t)dtype_size(batch->coding.type);
    return chain;
}

int64_t frames_bound(const FrameBatch *batch) {
    Encoding encoding = batch_encoding(batch);
    return batch->codec->stream == STREAM_LZ4
               ? (int64_t)lz4_stream_bound((size_t)encoding.chunk_bytes)
               : encoding_bound(&encoding);
}

// The frames are dealt out in shares, and each share is one task with a workspace of its own.
static int64_t share_count(const FrameBatch *batch) {
    return min_i64(batch->count, pool_threads(batch->pool));
}

static int64_t share_bytes(const FrameBatch *batch) {
    Encoding encoding = batch_encoding(batch);
    CodecChain chain = batch_chain(batch);
    return round_up(
        max_i64(encoder_workspace_bytes(&encoding, 1), (int64_t)chain_scratch_bytes(&chain)),
        CACHE_LINE);
}

int64_t frames_workspace_bytes(const FrameBatch *batch) {
    return share_count(batch) * share_bytes(batch);
}

typedef struct {
    const Specimen *specimen;
    const FrameBatch *batch;
    const View *voxels;
    const StoredFrames *stored;
} FrameWork;

static bool run_on_pool(Pool *pool, Task task, const FrameWork *work, int64_t count, Error *error) {
    TaskGroup group = {0};
    bool ok = pool_submit(pool, &group, task, work, sizeof *work, count, error);
    return pool_wait(pool, &group, error) && ok;
}

static View frame_view(const View *voxels, int64_t frame) {
    Box box = voxels->box;
    box.start[FRAME_AXIS] = frame;
    box.count[FRAME_AXIS] = 1;
    return view_part(voxels, &box);
}

static bool paint_frame(const void *context, int64_t frame, Error *error) {
    (void)error;
    const FrameWork *work = context;
    Shape shape = shape_make(3, work->voxels->box.count + FRAME_AXIS);
    View view = frame_view(work->voxels, frame);
    specimen_paint(work->specimen, &shape, &view);
    return true;
}

bool frames_paint(Pool *pool, const Specimen *specimen, const View *voxels, Error *error) {
    return run_on_pool(pool, paint_frame, &(FrameWork){.specimen = specimen, .voxels = voxels},
                       voxels->box.count[FRAME_AXIS], error);
}

static bool encode_frame(const FrameWork *work, Encoder *encoder, int64_t frame, Error *error) {
    StoredChunk *chunk = &work->stored->chunks[frame];
    uint8_t *to = work->stored->data + chunk->offset;
    const uint8_t *plain = (const uint8_t *)frame_view(work->voxels, frame).data;
    if (work->batch->codec->stream == STREAM_LZ4) {
        chunk->bytes = (int64_t)lz4_stream_encode(plain, (size_t)encoder->encoding.chunk_bytes, to);
        return true;
    }
    const char *compressor = work->batch->codec->blosc_compressor;
    if (compressor) {
        const Encoding *encoding = &encoder->encoding;
        chunk->bytes = (int64_t)blosc_buffer_by_library(compressor, encoding->element_bytes, plain,
                                                        (size_t)encoding->chunk_bytes, to);
        return chunk->bytes > 0 ||
               error_fail(error, "c-blosc cannot compress with %s; choose other cases with --only",
                          compressor);
    }
    if (!encoder_add(encoder, frame, plain, error))
        return false;
    EncodedBatch encoded = encoder_take_batch(encoder);
    chunk->bytes = encoded.bytes;
    memcpy(to, encoded.data, (size_t)encoded.bytes);
    return true;
}

static bool encode_share(const void *context, int64_t share, Error *error) {
    const FrameWork *work = context;
    const FrameBatch *batch = work->batch;
    Encoding encoding = batch_encoding(batch);
    Encoder encoder;
    bool ok = encoder_open(&encoder, &encoding, 1, batch->workspace + share * share_bytes(batch),
                           "the benchmark", error);
    for (int64_t frame = share; ok && frame < batch->count; frame += share_count(batch))
        ok = encode_frame(work, &encoder, frame, error);
    encoder_close(&encoder);
    return ok;
}

bool frames_encode(const FrameBatch *batch, const View *voxels, const StoredFrames *stored,
                   Error *error) {
    FrameWork work = {.batch = batch, .voxels = voxels, .stored = stored};
    return run_on_pool(batch->pool, encode_share, &work, share_count(batch), error);
}

static bool decode_share(const void *context, int64_t share, Error *error) {
    const FrameWork *work = context;
    const FrameBatch *batch = work->batch;
    CodecChain chain = batch_chain(batch);
    uint8_t *scratch = (uint8_t *)batch->workspace + share * share_bytes(batch);
    for (int64_t frame = share; frame < batch->count; frame += share_count(batch)) {
        StoredChunk *chunk = &work->stored->chunks[frame];
        Bytes stream = {work->stored->data + chunk->offset, (size_t)chunk->bytes};
        const uint8_t *unused;
        CodecFault fault = chain_decode(&chain, 0, stream, scratch,
                                        (uint8_t *)frame_view(work->voxels, frame).data, &unused);
        if (fault == FAULT_NO_MEMORY)
            return error_fail(error, "%s for a decoder; give a smaller --shape", fault);
        chunk->is_declined = fault != NULL;
    }
    return true;
}

bool frames_decode(const FrameBatch *batch, const StoredFrames *stored, const View *voxels,
                   Error *error) {
    FrameWork work = {.batch = batch, .voxels = voxels, .stored = stored};
    return run_on_pool(batch->pool, decode_share, &work, share_count(batch), error);
}

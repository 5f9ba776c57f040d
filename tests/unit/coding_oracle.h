// What the cores make of a stream that the device's decoders are given. The unit tests and the
// fuzzers both hold the device to this.
#pragma once

#include "io/codec/chain.h"
#include "kernels/codec/coding.h"

#include <stdlib.h>

// Returns whether the cores accept the stream. If they do, `voxels` holds the chunk.
static inline bool cores_decode(const ChunkCoding *coding, Bytes stream, uint8_t *voxels) {
    size_t size = (size_t)dtype_size(coding->type);
    CodecChain chain = {.chunk_bytes = (size_t)coding_chunk_bytes(coding)};
    static const CodecKind kinds[STREAM_KINDS] = {[STREAM_GZIP] = CODEC_ZLIB,
                                                  [STREAM_ZSTD] = CODEC_ZSTD,
                                                  [STREAM_LZ4] = CODEC_LZ4,
                                                  [STREAM_BITSHUFFLE_LZ4] = CODEC_BITSHUFFLE,
                                                  [STREAM_GZIP_MEMBER] = CODEC_GZIP};
    if (coding->is_shuffled && !stream_is_blosc(coding->stream))
        chain.codec[chain.count++] = (Codec){.kind = CODEC_SHUFFLE, .element_bytes = size};
    if (coding->stream != STREAM_PLAIN)
        chain.codec[chain.count++] =
            (Codec){.kind = stream_is_blosc(coding->stream) ? CODEC_BLOSC : kinds[coding->stream],
                    .element_bytes = size,
                    .block_compressor = CODEC_LZ4};
    if (coding->has_fletcher32)
        chain.codec[chain.count++] = (Codec){.kind = CODEC_FLETCHER32};
    uint8_t *scratch = malloc(chain_scratch_bytes(&chain) + 1);
    if (!scratch)
        abort();
    const uint8_t *where;
    CodecFault fault = chain_decode(&chain, 0, stream, scratch, voxels, &where);
    free(scratch);
    return !fault;
}

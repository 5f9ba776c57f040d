#include "io/array/read/device_coding.h"

#include "io/array/read/composite.h"

#include <string.h>

// STREAM_PLAIN stands for a codec that is none of the device's compressors.
static StreamKind stream_of_codec(const Codec *codec, size_t voxel_bytes) {
    switch (codec->kind) {
    case CODEC_ZLIB: return STREAM_GZIP;
    case CODEC_GZIP: return STREAM_GZIP_MEMBER;
    case CODEC_ZSTD: return STREAM_ZSTD;
    case CODEC_BLOSC:
        return codec->block_compressor == CODEC_LZ4    ? STREAM_BLOSC_LZ4
               : codec->block_compressor == CODEC_ZLIB ? STREAM_BLOSC_ZLIB
                                                       : STREAM_PLAIN;
    case CODEC_LZ4: return STREAM_LZ4;
    case CODEC_BITSHUFFLE:
        return codec->block_compressor == CODEC_LZ4 && codec->element_bytes == voxel_bytes
                   ? STREAM_BITSHUFFLE_LZ4
                   : STREAM_PLAIN;
    default: return STREAM_PLAIN;
    }
}

// The chain must be a shuffle of whole voxels, a compressor and a checksum, or some of these in
// that order.
bool device_coding_of_chain(const Source *source, const CodecChain *chain, ChunkCoding *coding) {
    size_t voxel_bytes = (size_t)dtype_size(source->type);
    const Codec *codec = chain->codec, *end = codec + chain->count;
    *coding = (ChunkCoding){.type = source->type, .is_swapped = source->swapped};
    memcpy(coding->chunk, source->chunk, sizeof coding->chunk);

    coding->is_shuffled =
        codec < end && codec->kind == CODEC_SHUFFLE && codec->element_bytes == voxel_bytes;
    codec += coding->is_shuffled;
    coding->stream = codec < end ? stream_of_codec(codec, voxel_bytes) : STREAM_PLAIN;
    codec += coding->stream != STREAM_PLAIN;
    coding->has_fletcher32 = codec < end && codec->kind == CODEC_FLETCHER32;
    codec += coding->has_fletcher32;
    bool shuffles_twice = coding->is_shuffled && stream_is_blosc(coding->stream);
    return chain->count > 0 && codec == end && !shuffles_twice && !source->is_transposed;
}

// A device wants whole chunks, and most blocks of a stack hold the short last strip of some page.
static bool has_short_chunks(const Source *source) {
    Box whole = shape_box(&source->shape), all = box_round_out(&whole, source->chunk);
    return source_spare_bytes(source, &all) > 0;
}

bool device_coding_of_source(const Source *source, ChunkCoding *coding) {
    if (source->kind == SOURCE_CHUNKED || source->kind == SOURCE_FILE_GRID)
        return !has_short_chunks(source) && device_coding_of_chain(source, &source->chain, coding);
    if (source->kind != SOURCE_COMPOSITE || !source->filtered || source->composite->may_overlap)
        return false;
    for (size_t i = 0; i < source->composite->count; i++)
        if (device_coding_of_source(source->composite->pieces[i].source, coding))
            return true;
    return false;
}

bool device_codings_are_equal(const ChunkCoding *a, const ChunkCoding *b) {
    return a->type == b->type && memcmp(a->chunk, b->chunk, sizeof a->chunk) == 0 &&
           a->stream == b->stream && a->is_shuffled == b->is_shuffled &&
           a->is_swapped == b->is_swapped && a->has_fletcher32 == b->has_fletcher32;
}

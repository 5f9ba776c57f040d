#include "io/codec/chain.h"

#include "io/codec/crc32c.h"
#include "io/codec/shuffle.h"

#include <endian.h>
#include <string.h>

enum { CHECKSUM_BYTES = 4, CACHE_LINE = 64 };

// A compressor may be followed only by checksums, since nothing would bound the size of the bytes
// between it and any other codec. A shuffle after a compressor therefore counts as a second one.
bool chain_is_supported(const CodecChain *chain) {
    int compressors = 0;
    for (int i = 0; i < chain->count; i++) {
        switch (chain->codec[i].kind) {
        case CODEC_FLETCHER32:
        case CODEC_CRC32C: break;
        case CODEC_SHUFFLE: compressors *= 2; break;
        case CODEC_BITSHUFFLE:
            compressors = 2 * compressors + (chain->codec[i].block_compressor != CODEC_NONE);
            break;
        case CODEC_ZLIB:
        case CODEC_GZIP:
        case CODEC_SIZED_LZ4:
        case CODEC_LZF:
        case CODEC_BLOSC:
        case CODEC_LZ4:
        case CODEC_ZSTD: compressors++; break;
        default: return false;
        }
    }
    return compressors <= 1;
}

// The room for one codec's result: a chunk, and any checksums added before it was compressed.
static size_t stage_bytes(const CodecChain *chain) {
    size_t bytes = chain->chunk_bytes + (size_t)CHECKSUM_BYTES * MOST_CHAIN_CODECS;
    return (bytes + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
}

static bool is_checksum(const Codec *codec) {
    return codec->kind == CODEC_FLETCHER32 || codec->kind == CODEC_CRC32C;
}

// A shuffle of single bytes moves none.
static bool is_idle(const Codec *codec) {
    return codec->kind == CODEC_SHUFFLE && codec->element_bytes == 1;
}

static bool is_applied(const CodecChain *chain, uint32_t skipped, int index) {
    return index < MOST_CHAIN_CODECS && !(skipped >> index & 1) && !is_idle(&chain->codec[index]);
}

// Each codec decodes from one stage into the other, so two stages serve any chain.
size_t chain_scratch_bytes(const CodecChain *chain) {
    size_t stages = 0;
    for (int i = 0; i < chain->count && stages < 2; i++)
        stages += !is_checksum(&chain->codec[i]) && !is_idle(&chain->codec[i]);
    return stages * stage_bytes(chain);
}

size_t chain_decoder_bytes(const CodecChain *chain) {
    size_t most = 0;
    for (int i = 0; i < chain->count; i++) {
        size_t bytes = codec_decoder_bytes(&chain->codec[i], chain->chunk_bytes);
        most = bytes > most ? bytes : most;
    }
    return most;
}

static CodecFault strip_checksum(CodecKind kind, Bytes *bytes) {
    if (bytes->size < CHECKSUM_BYTES)
        return "it is shorter than its checksum";
    bytes->size -= CHECKSUM_BYTES;
    uint32_t stored;
    memcpy(&stored, bytes->data + bytes->size, sizeof stored);
    if (kind == CODEC_CRC32C)
        return le32toh(stored) == crc32c(bytes->data, bytes->size)
                   ? NULL
                   : "its CRC32C checksum does not match";
    uint32_t sum = fletcher32(bytes->data, bytes->size);
    // HDF5 before 1.6.3 swapped the bytes of each half.
    uint32_t swapped = (sum & 0x00ff00ff) << 8 | (sum >> 8 & 0x00ff00ff);
    bool ok = le32toh(stored) == sum || le32toh(stored) == swapped;
    return ok ? NULL : "its Fletcher32 checksum does not match";
}

CodecFault chain_decode(const CodecChain *chain, uint32_t skipped, Bytes stored, uint8_t *scratch,
                        uint8_t *target, const uint8_t **voxels) {
    int first = 0;
    while (first < chain->count && !is_applied(chain, skipped, first))
        first++;
    Bytes bytes = stored;
    size_t stages = 0;
    for (int i = chain->count - 1; i >= first; i--) {
        if (!is_applied(chain, skipped, i))
            continue;
        CodecFault fault;
        if (is_checksum(&chain->codec[i])) {
            fault = strip_checksum(chain->codec[i].kind, &bytes);
        } else {
            OutBytes room = {scratch + stages++ % 2 * stage_bytes(chain), stage_bytes(chain)};
            if (target && i == first)
                room = (OutBytes){target, chain->chunk_bytes};
            fault = codec_decode(&chain->codec[i], bytes, &room);
            bytes = (Bytes){room.data, room.size};
        }
        if (fault)
            return fault;
    }
    if (bytes.size > chain->chunk_bytes || bytes.size + chain->spare_bytes < chain->chunk_bytes)
        return "it does not decode to the size of a chunk";
    if (target && bytes.data != target)
        memcpy(target, bytes.data, bytes.size);
    *voxels = target ? target : bytes.data;
    return NULL;
}

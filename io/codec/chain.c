#include "io/codec/chain.h"

#include "io/codec/shuffle.h"

#include <endian.h>
#include <string.h>

enum { CHECKSUM_BYTES = 4, CACHE_LINE = 64 };

// Behind a second compressor, nothing would bound the size of what lies between the two.
bool chain_is_built_in(const CodecChain *chain) {
    int compressors = 0;
    for (int i = 0; i < chain->count; i++) {
        switch (chain->filter[i].id) {
        case FILTER_FLETCHER32: break;
        case FILTER_SHUFFLE: compressors *= 2; break;
        case FILTER_BITSHUFFLE:
            compressors = 2 * compressors + (chain->filter[i].parameter[4] != 0);
            break;
        case FILTER_GZIP:
        case FILTER_LZF:
        case FILTER_BLOSC:
        case FILTER_LZ4:
        case FILTER_ZSTD: compressors++; break;
        default: return false;
        }
    }
    return compressors <= 1;
}

// A chunk, and the checksums that may have been added before it was compressed.
static size_t stage_bytes(const CodecChain *chain) {
    size_t bytes = chain->chunk_bytes + (size_t)CHECKSUM_BYTES * CHAIN_FILTERS;
    return (bytes + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
}

// A shuffle of single bytes moves none.
static bool is_idle(const Filter *filter) {
    return filter->id == FILTER_SHUFFLE && filter->parameter[0] == 1;
}

static bool is_applied(const CodecChain *chain, uint32_t skipped, int index) {
    return index < CHAIN_FILTERS && !(skipped >> index & 1) && !is_idle(&chain->filter[index]);
}

size_t chain_scratch_bytes(const CodecChain *chain) {
    size_t stages = 0;
    for (int i = 0; i < chain->count && stages < 2; i++)
        stages += chain->filter[i].id != FILTER_FLETCHER32 && !is_idle(&chain->filter[i]);
    return stages * stage_bytes(chain);
}

size_t chain_decoder_bytes(const CodecChain *chain) {
    size_t most = 0;
    for (int i = 0; i < chain->count; i++) {
        size_t bytes = filter_decoder_bytes(&chain->filter[i], chain->chunk_bytes);
        most = bytes > most ? bytes : most;
    }
    return most;
}

static Fault strip_checksum(Bytes *bytes) {
    if (bytes->size < CHECKSUM_BYTES)
        return "it is shorter than its checksum";
    bytes->size -= CHECKSUM_BYTES;
    uint32_t stored, sum = fletcher32(bytes->data, bytes->size);
    memcpy(&stored, bytes->data + bytes->size, sizeof stored);
    // HDF5 before 1.6.3 swapped the bytes of each half.
    uint32_t swapped = (sum & 0x00ff00ff) << 8 | (sum >> 8 & 0x00ff00ff);
    bool ok = le32toh(stored) == sum || le32toh(stored) == swapped;
    return ok ? NULL : "its Fletcher32 checksum does not match";
}

Fault chain_decode(const CodecChain *chain, uint32_t skipped, Bytes stored, uint8_t *scratch,
                   uint8_t *target, const uint8_t **voxels) {
    int first = 0;
    while (first < chain->count && !is_applied(chain, skipped, first))
        first++;
    Bytes bytes = stored;
    size_t stages = 0;
    for (int i = chain->count - 1; i >= first; i--) {
        if (!is_applied(chain, skipped, i))
            continue;
        Fault fault;
        if (chain->filter[i].id == FILTER_FLETCHER32) {
            fault = strip_checksum(&bytes);
        } else {
            Room room = {scratch + stages++ % 2 * stage_bytes(chain), stage_bytes(chain)};
            if (target && i == first)
                room = (Room){target, chain->chunk_bytes};
            fault = filter_decode(&chain->filter[i], bytes, &room);
            bytes = (Bytes){room.data, room.size};
        }
        if (fault)
            return fault;
    }
    if (bytes.size != chain->chunk_bytes)
        return "it does not decode to the size of a chunk";
    if (target && bytes.data != target)
        memcpy(target, bytes.data, bytes.size);
    *voxels = target ? target : bytes.data;
    return NULL;
}

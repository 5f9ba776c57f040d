// Decodes arbitrary bytes as a chunk, under arbitrary filters. Every buffer has its exact size, so
// that the sanitizers see any step outside it.
//
// An input is: the number of filters, the skipped mask, two bytes of chunk size, four bytes for
// each filter, and then the stored chunk.
#include "core/portable.h"
#include "io/codec/chain.h"
#include "io/formats/hdf5/filters.h"

#include <stdlib.h>
#include <string.h>

enum { HEADER_BYTES = 4, FILTER_BYTES = 4 };

static Hdf5Filter make_filter(const uint8_t *bytes) {
    static const int ids[] = {FILTER_GZIP, FILTER_SHUFFLE,    FILTER_FLETCHER32, FILTER_BLOSC,
                              FILTER_LZ4,  FILTER_BITSHUFFLE, FILTER_ZSTD,       FILTER_LZF};
    unsigned width = bytes[1] == UINT8_MAX ? UINT32_MAX : bytes[1];
    unsigned block = bytes[2] == UINT8_MAX ? UINT32_MAX : bytes[2];
    return (Hdf5Filter){ids[bytes[0] % COUNT_OF(ids)], {width, 0, width, block, bytes[3] % 4U}};
}

// Decoding into place and into scratch space must agree.
static void decode_both_ways(const CodecChain *chain, uint32_t skipped, Bytes stored) {
    size_t scratch_bytes = chain_scratch_bytes(chain);
    uint8_t *scratch = calloc(1, scratch_bytes ? scratch_bytes : 1);
    uint8_t *target = calloc(1, chain->chunk_bytes);
    const uint8_t *placed, *found;
    if (!scratch || !target)
        abort();
    if (!chain_decode(chain, skipped, stored, scratch, target, &placed)) {
        memset(scratch, 0, scratch_bytes);
        if (placed != target || chain_decode(chain, skipped, stored, scratch, NULL, &found) ||
            memcmp(target, found, chain->chunk_bytes) != 0)
            abort();
    }
    free(target);
    free(scratch);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < HEADER_BYTES)
        return 0;
    CodecChain chain = {.count = data[0] % (MOST_CHAIN_CODECS + 1),
                        .chunk_bytes = 1 + ((size_t)data[2] << 8 | data[3]) % 4096};
    size_t used = HEADER_BYTES + FILTER_BYTES * (size_t)chain.count;
    if (size < used)
        return 0;
    Bytes stored = {data + used, size - used};
    for (int i = 0; i < chain.count; i++) {
        Hdf5Filter filter = make_filter(data + HEADER_BYTES + FILTER_BYTES * i);
        (void)filter_decoded_size(&filter, stored);
        chain.codec[i] = filter_codec(&filter);
    }
    if (chain_is_supported(&chain))
        decode_both_ways(&chain, data[1], stored);
    return 0;
}

// Undoes all the codecs that one chunk went through. A chain is plain data, and all that decoding
// needs is in the arguments. The workers call this for each located chunk, but any thread may.
#pragma once

#include "io/codec/codec.h"

enum { MOST_CHAIN_CODECS = 6 };

typedef struct {
    Codec codec[MOST_CHAIN_CODECS]; // In the order of encoding.
    int count;
    size_t chunk_bytes; // The size of a decoded chunk.
    size_t spare_bytes; // So many may be missing from its end, since nobody will look at them.
} CodecChain;

// Whether chain_decode() may be given this chain.
bool chain_is_supported(const CodecChain *chain);

// The size of the `scratch` that chain_decode() needs.
size_t chain_scratch_bytes(const CodecChain *chain);

// The most that the decoders allocate for themselves while they work on one chunk.
size_t chain_decoder_bytes(const CodecChain *chain);

// Bit i of `skipped` is set where codec i was not applied. The chunk is decoded into `target`, or
// where that is NULL into whichever of `stored` and `scratch` costs least; `*voxels` says where.
CodecFault chain_decode(const CodecChain *chain, uint32_t skipped, Bytes stored, uint8_t *scratch,
                        uint8_t *target, const uint8_t **voxels);

// The layout of a Blosc 1 buffer, which the cores and a device both write.
//
// A header is followed by the offset of each block, and then by the blocks. Each block of plain
// bytes is shuffled by itself. It is then compressed as one stream, or as one for each byte of an
// element if it is *split*. Every stream lies behind its size, and one whose size is that of its
// plain bytes is not compressed. All numbers are little-endian, and have 32 bits.
#pragma once

#include "core/box.h"

enum {
    // The header is a byte each for the format's version, the compressor's version, the flags and
    // the size of an element. Then come the plain size, the size of a block and the buffer's size.
    BLOSC_HEADER_BYTES = 16,
    BLOSC_NUMBER_BYTES = 4,
    BLOSC_VERSIONS = 2 | 1 << 8,

    BLOSC_IS_SHUFFLED = 0x01,
    BLOSC_IS_COPIED = 0x02, // The plain bytes follow the header, with no blocks and no shuffle.
    BLOSC_IS_UNSPLIT = 0x10,
    BLOSC_COMPRESSOR_SHIFT = 5,
    BLOSC_HOLDS_LZ4 = 1,
    BLOSC_HOLDS_ZLIB = 3,
    BLOSC_HOLDS_ZSTD = 4,

    // The blocks that volproc writes. Readers allocate a few blocks, and c-blosc itself chooses
    // none larger.
    BLOSC_BLOCK_BYTES = 1 << 20
};

// The first four bytes of a buffer that holds zstd frames, one for each block.
SHARED_INLINE uint32_t blosc_zstd_signature(uint32_t element_bytes, bool is_shuffled) {
    uint32_t flags = BLOSC_HOLDS_ZSTD << BLOSC_COMPRESSOR_SHIFT | BLOSC_IS_UNSPLIT |
                     (is_shuffled ? BLOSC_IS_SHUFFLED : 0);
    return BLOSC_VERSIONS | flags << 16 | element_bytes << 24;
}

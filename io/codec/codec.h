// Decodes the stream of one codec. Codecs have our own names here, and each format translates its
// names and parameters into them. The functions work on bytes alone and trust none of them. The
// workers call them through chain.h, but any thread may.
#pragma once

#include "io/codec/image_rows.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
    CODEC_NONE,
    CODEC_UNKNOWN,    // One that the format has and we do not.
    CODEC_ZLIB,       // Deflate in a zlib wrapper, which HDF5's users call gzip.
    CODEC_ZSTD,       // A Zstandard frame.
    CODEC_LZ4,        // LZ4 blocks, each behind its size, after a header with the total.
    CODEC_LZF,        // A bare LZF stream.
    CODEC_BLOSC,      // A Blosc 1 buffer, which names its own compressor and shuffle.
    CODEC_SHUFFLE,    // The first bytes of all elements, then their second bytes, and so on.
    CODEC_BITSHUFFLE, // The same for bits, a block at a time, with each block perhaps compressed.
    CODEC_FLETCHER32, // A checksum after the bytes.
    CODEC_CRC32C,     // Another such checksum.
    CODEC_GZIP,       // Deflate in a gzip wrapper.
    CODEC_SIZED_LZ4,  // One LZ4 block, behind the size that it decodes to. It is numcodecs' "lz4".
    // These three work on the rows of an image. They are TIFF's predictors 2 and 3, and samples
    // that are packed into fewer bits than their type has, with each row starting at a byte.
    CODEC_DIFFERENCES,
    CODEC_FLOAT_DIFFERENCES,
    CODEC_PACKED_BITS,
} CodecKind;

typedef struct {
    CodecKind kind;
    size_t element_bytes; // For both shuffles, and the codecs of rows.
    size_t block_bytes;   // For bitshuffle. Zero stands for its default.
    // For bitshuffle: CODEC_NONE, CODEC_LZ4 or CODEC_ZSTD. For Blosc it only tells a device what to
    // expect, and is CODEC_LZ4 or CODEC_ZLIB if the file promises that with no shuffle of bits.
    CodecKind block_compressor;
    ImageRows rows; // For the codecs of rows.
} Codec;

typedef struct {
    const uint8_t *data;
    size_t size;
} Bytes;

// Room for a result. A decoder lowers `size` to what it wrote.
typedef struct {
    uint8_t *data;
    size_t size;
} OutBytes;

// NULL when all is well; otherwise what is wrong with the bytes, or FAULT_NO_MEMORY.
typedef const char *CodecFault;
extern const char FAULT_NO_MEMORY[];

// For any codec but a checksum, which a chain checks without copying.
CodecFault codec_decode(const Codec *codec, Bytes in, OutBytes *out);

// The most that the codec's decoder allocates for itself while it works on one chunk.
size_t codec_decoder_bytes(const Codec *codec, size_t chunk_bytes);

// The size that a stream says it decodes to, or 0 if it does not say.
size_t codec_claimed_size(const Codec *codec, Bytes in);

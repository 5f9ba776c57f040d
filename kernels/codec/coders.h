// What a decoder or an encoder of one kind of stream tells layout.c about itself. Each is defined
// beside its kernels, in a file in teams/.
#pragma once

#include "kernels/codec/task.h"

BEGIN_C_LINKAGE

// Its kernels fill each chunk's plain bytes from its stream, or else decline the chunk. They trust
// nothing in the stream: whatever it holds, they end, and stay within their own memory.
typedef struct {
    TeamKernelNumber kernel[4];
    int64_t (*work_bytes)(const ChunkCoding *coding); // For each chunk. May be NULL for none.
} StreamDecoder;

// Its kernels fill each chunk's fragments, and set their sizes.
typedef struct {
    TeamKernelNumber kernel[4];
    int64_t segment_bytes;
    // The most that a whole segment becomes. A shorter one must grow by no more than that does.
    int64_t fragment_bytes;
    int64_t (*work_bytes)(const ChunkCoding *coding); // For each chunk. May be NULL for none.
} StreamEncoder;

extern const StreamDecoder verbatim_decoder;
extern const StreamEncoder verbatim_encoder;
extern const StreamEncoder zstd_encoder, blosc_zstd_encoder;
extern const StreamDecoder gzip_decoder, gzip_member_decoder, blosc_zlib_decoder;
extern const StreamEncoder gzip_encoder, gzip_member_encoder;
extern const StreamDecoder lz4_decoder, blosc_lz4_decoder;
extern const StreamDecoder bitshuffle_lz4_decoder;
extern const StreamEncoder bitshuffle_lz4_encoder;

END_C_LINKAGE

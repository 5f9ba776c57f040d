// Chunks are decoded and encoded either by a rank's worker threads or by its GPU. These types count
// what each has done, for the report.
#pragma once

#include <stdint.h>

typedef enum { CODING_DECODE, CODING_ENCODE, CODING_DIRECTIONS } CodingDirection;
typedef enum { SITE_CPU, SITE_GPU, CODEC_SITES } CodecSite;

typedef struct {
    int64_t chunks;
    int64_t bytes; // Of the whole chunks, when they are not encoded.
} ChunkCount;

typedef struct {
    ChunkCount of[CODING_DIRECTIONS][CODEC_SITES];
} CodedChunks;

static inline void chunk_count_add(ChunkCount *count, ChunkCount more) {
    count->chunks += more.chunks;
    count->bytes += more.bytes;
}

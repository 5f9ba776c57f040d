// A batch of frames in host memory, one to a chunk, and its encoding and decoding on the cores with
// io/codec. The codec benchmark times these, and checks the device's coders against them. The main
// thread calls the functions, which spread the frames over the pool and wait for it.
#pragma once

#include "core/dataset.h"
#include "core/pool.h"
#include "io/codec/chain.h"
#include "kernels/codec/coding.h"
#include "src/bench/specimens.h"

// One way to store a chunk, as the device and the cores each name it.
typedef struct {
    const char *name;
    StreamKind stream;
    bool is_shuffled;
    Codec decoder;           // Without the shuffle, unless that is Blosc's own.
    Compression compression; // None for a stream that no job writes.
    Framing framing;
    const char *blosc_compressor; // For the Blosc buffers that no job writes.
} BenchCodec;

extern const BenchCodec BENCH_CODECS[STREAM_KINDS];

// The others are encoded only so that their decoders can be timed.
static inline bool bench_codec_is_written(const BenchCodec *codec) {
    return codec->stream != STREAM_LZ4 && !codec->blosc_compressor;
}

// The stored chunks of a batch.
typedef struct {
    StoredChunk *chunks;
    uint8_t *data;
} StoredFrames;

typedef struct {
    Pool *pool;
    const BenchCodec *codec;
    ChunkCoding coding;
    int64_t count;
    char *workspace; // Of frames_workspace_bytes().
} FrameBatch;

// The most that the cores make of one chunk.
int64_t frames_bound(const FrameBatch *batch);
int64_t frames_workspace_bytes(const FrameBatch *batch);

bool frames_paint(Pool *pool, const Specimen *specimen, const View *voxels, Error *error);

// Each chunk's offset must leave it room for frames_bound() bytes.
bool frames_encode(const FrameBatch *batch, const View *voxels, const StoredFrames *stored,
                   Error *error);

// Marks a chunk as declined if it is invalid.
bool frames_decode(const FrameBatch *batch, const StoredFrames *stored, const View *voxels,
                   Error *error);

// Times the encoding and decoding of one batch of chunks, on the device or on the cores, and checks
// every voxel of the result. bench.c calls these functions on the main thread, with an open rig.
#pragma once

#include "src/bench/frames.h"
#include "src/bench/measure.h"

typedef struct {
    const Specimen *specimen;
    const BenchCodec *codec;
    bool encodes, is_on_device;
} CodecCase;

typedef struct {
    CodecCase spec;
    Measurement measured; // Its bytes are those of the plain voxels.
    int64_t stored_bytes;
    int64_t cores_bytes; // What the cores' encoder makes of the same voxels.
} CodecRow;

// The memory of a batch. The caller sets `rig` and `shape`, and zeroes the rest. Each part is made
// when a case first needs it, and is kept for the cases that follow with the same data and codec.
typedef struct {
    Rig *rig;
    Shape shape;
    const Specimen *specimen;
    FrameBatch frames;
    Buffer original, decoded, workspace;
    Buffer pinned; // Holds both of these:
    StoredFrames by_cores, latest;
    bool is_pinned;
    int64_t cores_bytes;
    int64_t chunk_room; // The most that any encoder makes of a chunk.
    Buffer device_voxels, device_scratch;
} CodecRig;

enum { CODEC_CASES = SPECIMENS * STREAM_KINDS * 4 };

// One of the CODEC_CASES, by its number. Neighbours share their data and codec.
CodecCase codec_case(int number);

// Such as "GPU decode gzip, phantom uint16".
Text codec_case_name(const CodecCase *spec);

// False where the device, or a job on the cores, has no such coder.
bool codec_case_is_possible(const CodecRig *rig, const CodecCase *spec);

bool measure_codec(CodecRig *rig, const CodecCase *spec, CodecRow *row, Error *error);
bool codec_rig_close(CodecRig *rig, Error *error);

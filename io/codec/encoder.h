// Turns chunks of a block into the bytes that HDF5's filters would make of them. One encoder serves
// one thread.
#pragma once

#include "core/view.h"
#include "io/array/write/array.h"

typedef struct {
    const Array *array;
    char *plain, *packed;
    struct libdeflate_compressor *gzip;
    struct ZSTD_CCtx_s *zstd;
} Encoder;

// The most that a chunk takes once encoded.
int64_t encoder_bound(const Array *array);
// The staging memory that an encoder holds: its workspace, and its compressor's own tables.
int64_t encoder_staging_bytes(const Array *array);
// Takes that much, as staging_take() does, and returns the workspace.
void *encoder_take_workspace(const Array *array, Error *error);

// Close it after a failure too.
bool encoder_open(Encoder *encoder, const Array *array, void *workspace, Error *error);
void encoder_close(Encoder *encoder);

// `chunk` is cut short at the array's edge. The result lasts until the next call.
const void *encoder_run(Encoder *encoder, const View *block, const Box *chunk, int64_t *bytes,
                        Error *error);

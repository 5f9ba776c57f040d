// Shuffles and compresses chunks on the CPU, into standard zlib, gzip, zstd, Blosc or
// bitshuffle-LZ4 streams, and collects the results in a batch. It works on bytes alone, and knows
// nothing of arrays or files.
//
// The writer's tasks call it on the pool. One encoder serves one thread.
#pragma once

#include "core/dataset.h"
#include "core/error.h"
#include "io/codec/encoded_batch.h"

// How every chunk of an array is encoded.
typedef struct {
    int64_t chunk_bytes; // Before encoding.
    int element_bytes;   // 1, 2, 4 or 8.
    bool shuffle;
    Compression compression;
    int level;
    Framing framing;
    int64_t
        predicted_row; // The length of the rows that TIFF's predictor works on, or 0 without it.
} Encoding;

// The most bytes that a chunk can take once it is encoded.
int64_t encoding_bound(const Encoding *encoding);

enum { ENCODER_MOST_CHUNKS = 32 };

typedef struct {
    Encoding encoding;
    const char *file;
    int capacity;
    char *spare, *results; // Parts of the workspace: for one plain chunk, and for the batch.
    struct libdeflate_compressor *gzip;
    struct ZSTD_CCtx_s *zstd;
    EncodedBatch batch;
    EncodedChunk chunks[ENCODER_MOST_CHUNKS];
} Encoder;

// The memory that the caller provides to an encoder whose batches hold up to `capacity` chunks.
int64_t encoder_workspace_bytes(const Encoding *encoding, int capacity);

// The memory that the compression library allocates for itself, beside the workspace.
int64_t encoder_library_bytes(const Encoding *encoding);

// `capacity` is at most ENCODER_MOST_CHUNKS, and `file` is for messages. Close the encoder after a
// failure too.
bool encoder_open(Encoder *encoder, const Encoding *encoding, int capacity, void *workspace,
                  const char *file, Error *error);
void encoder_close(Encoder *encoder);

// Room for the next plain chunk, for a caller that must first gather its bytes.
void *encoder_input_buffer(const Encoder *encoder);

// Encodes a chunk and adds it to the batch, which must not be full. `plain` is either the input
// buffer, or the caller's own memory, which must then last as long as the batch is used.
bool encoder_add(Encoder *encoder, int64_t number, const void *plain, Error *error);

// Gives the batch, and begins an empty one. It lasts until the encoder's buffers are next used.
EncodedBatch encoder_take_batch(Encoder *encoder);

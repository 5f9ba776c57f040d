// What a device is asked to do with compressed chunks: decode a batch of them into a view, or
// encode a view as such a batch. Only compressed bytes then cross to and from the host.
//
// The planner calls these functions to learn what is possible and how much memory it takes. A slot
// fills in a DeviceBatch on the main thread, and hands it to its back end (backend.h).
#pragma once

#include "core/view.h"

BEGIN_C_LINKAGE

// The kinds of stream that a chunk's bytes may be stored as. The first five are framed as HDF5's
// filters are.
typedef enum {
    STREAM_PLAIN,
    STREAM_GZIP, // Deflate in zlib's wrapper, with its Adler-32 checksum.
    STREAM_ZSTD,
    STREAM_LZ4,
    STREAM_BITSHUFFLE_LZ4,
    STREAM_GZIP_MEMBER, // Deflate in gzip's own wrapper, with its CRC-32.
    STREAM_BLOSC_ZSTD,  // These three are Blosc 1 buffers (core/blosc_format.h).
    STREAM_BLOSC_LZ4,
    STREAM_BLOSC_ZLIB,
    STREAM_KINDS
} StreamKind;

// How all chunks of an array are stored. A chunk at the array's edge is stored whole.
typedef struct ChunkCoding {
    DType type;
    int64_t chunk[AXES];
    StreamKind stream;
    // The stream holds the first byte of every voxel, then the second... In Blosc that goes for
    // each block, and a buffer that is decoded says so itself.
    bool is_shuffled;
    bool is_swapped;      // Voxels are in the other byte order. Only for decoding.
    bool has_fletcher32;  // Four bytes of checksum follow the stream. Only for decoding.
    bool has_differences; // TIFF's predictor, along the last axis. Only for encoding.
    bool omits_zeros;     // A chunk whose bits are all zero gets no bytes. Only for encoding.
} ChunkCoding;

// One chunk of a batch.
typedef struct {
    int64_t corner[AXES]; // The global index of its first voxel.
    // So many voxels at the start and at the end of each axis count as lying outside the view.
    int32_t trim_before[AXES], trim_after[AXES];
    int64_t offset; // In the batch's stored bytes.
    int64_t bytes;  // As stored. Encoding sets both, and leaves no gap between two chunks.
    // Decoding sets this where the chunk is corrupt, or is valid but beyond what the device's
    // decoder handles. Its voxels are then undefined, and the cores must decode it to tell which.
    int32_t is_declined;
    int32_t is_nonzero; // The encoder's own. It must start as 0.
} StoredChunk;

// The device counts the bytes that it makes of one batch in 32 bits.
#define MOST_ENCODED_BYTES INT64_C(0xffffffff)

// `chunks` and `stored` are pinned host memory, and `stored` is aligned to 16 bytes. Both must stay
// as they are until the queue is idle, which is also when the results are in them.
typedef struct {
    ChunkCoding coding;
    // In device memory. Decoding fills the parts that the chunks cover, and ignores the rest of a
    // chunk. Encoding stores zeros for the rest of a chunk.
    View voxels;
    StoredChunk *chunks;
    int64_t count;
    // For encoding, it must have room for coding_bound() bytes for each chunk, which in all must
    // not exceed MOST_ENCODED_BYTES.
    uint8_t *stored;
    int64_t stored_bytes;
    // Device memory of at least decoding_scratch_bytes() or encoding_scratch_bytes().
    char *scratch;
} DeviceBatch;

SHARED_INLINE int64_t coding_chunk_bytes(const ChunkCoding *coding) {
    return extent_voxels(coding->chunk) * dtype_size(coding->type);
}

SHARED_INLINE bool stream_is_blosc(StreamKind stream) {
    return stream >= STREAM_BLOSC_ZSTD;
}

bool coding_can_decode(const ChunkCoding *coding);
bool coding_can_encode(const ChunkCoding *coding);

// The most that the device's encoder makes of one chunk.
int64_t coding_bound(const ChunkCoding *coding);

int64_t decoding_scratch_bytes(const ChunkCoding *coding, int64_t count, int64_t stored_bytes);
int64_t encoding_scratch_bytes(const ChunkCoding *coding, int64_t count);

END_C_LINKAGE

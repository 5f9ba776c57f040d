// Chunks that have been located but not yet read. A format fills a batch in on the main thread, and
// decode.h turns it into voxels. A batch is plain data that refers to no format's library, so it
// may be copied and handed to any thread or device.
#pragma once

#include "core/box.h"
#include "io/codec/chain.h"
#include "io/file/input_files.h"

enum { MOST_BATCH_CHUNKS = 256 };

typedef enum {
    CHUNK_STORED,  // Its bytes lie in a file, and its chain decodes them.
    CHUNK_ABSENT,  // It was never written, so it holds the fill value.
    CHUNK_LIBRARY, // Only the format's own library can read it.
} ChunkState;

typedef struct {
    int64_t number; // Its place in the batch's grid, in C order.
    ChunkState state;
    // The rest is for a stored chunk. The file and the chain last as long as the source does. The
    // file need not be the source's own, nor that of the batch's other chunks.
    uint32_t skipped; // Bit i is set if codec i of the chain was not applied to this chunk.
    const CodecChain *chain;
    const InputFile *file;
    int64_t offset, size;
} LocatedChunk;

typedef struct {
    Box grid; // The box that is wanted, rounded out to whole chunks.
    int64_t chunk_shape[AXES];
    int count;
    LocatedChunk chunk[MOST_BATCH_CHUNKS];
} ChunkBatch;

// A chunk at the array's edge may reach beyond it.
static inline Box chunk_batch_box(const ChunkBatch *batch, const LocatedChunk *chunk) {
    return box_tile(&batch->grid, batch->chunk_shape, chunk->number);
}

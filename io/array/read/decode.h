// Turns a batch of located chunks into voxels. The main thread takes staging memory for the batch,
// and one task of the pool fetches and decodes it.
// The tasks that read a grid of files (cells.h) decode their chunks here too.
#pragma once

#include "io/array/read/chunk_batch.h"
#include "io/array/read/source.h"

// Starts to fill the parts of the view that the chunks cover. All of them must be stored, and the
// source's own file must be open. The batch is copied. The call may wait for staging memory.
bool decode_start(Source *source, const ChunkBatch *batch, const View *into, const ReadCall *call,
                  Error *error);

// A chunk whose stored bytes are in memory.
typedef struct {
    Box box;
    const InputFile *file; // Where they came from.
    const CodecChain *chain;
    uint32_t skipped;
    bool swapped;
    Bytes stored;
} FetchedChunk;

// Fills a view that lies within the chunk, on a worker. `scratch` has chain_scratch_bytes().
bool decode_chunk(const Source *source, const FetchedChunk *chunk, uint8_t *scratch,
                  const View *part, Error *error);

// Says why the chunk at `box` cannot be decoded. Always false.
bool decode_fail(const Source *source, const InputFile *file, const Box *box, CodecFault fault,
                 Error *error);

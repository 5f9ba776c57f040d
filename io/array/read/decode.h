// Turns a batch of located chunks into voxels. The main thread takes staging memory for the batch,
// and one task of the pool fetches and decodes it.
#pragma once

#include "io/array/read/chunk_batch.h"
#include "io/array/read/source.h"

// Starts to fill the parts of the view that the chunks cover. All of them must be stored, and the
// source's own file must be open. The batch is copied. The call may wait for staging memory.
bool decode_start(Source *source, const ChunkBatch *batch, const View *into, const ReadCall *call,
                  Error *error);

// Adds located chunks to a ChunkList (io/array/chunk_list.h), on the main thread. A read that has
// such a list walks its sources as any other does, but comes here in place of decode.h.
#pragma once

#include "io/array/chunk_list.h"
#include "io/array/read/chunk_batch.h"
#include "io/array/read/file_index.h"
#include "io/array/read/source.h"

// The stored bytes of chunks that follow each other in one file.
typedef struct StoredRange {
    Source *source;
    const InputFile *file; // NULL in a grid of files, where the next two stand for it.
    int64_t cell;
    InputFile indexed;
    int64_t offset, bytes;
} StoredRange;

// Adds the chunks of a batch, for their parts that lie in `into`, or else makes the list unusable.
bool chunk_list_add(ChunkList *list, Source *source, const ChunkBatch *batch, const View *into,
                    Error *error);

// The same for one chunk, which lies at `whole`. In a grid of files, `index` stands for the chunk's
// file. Otherwise it is NULL.
bool chunk_list_add_one(ChunkList *list, Source *source, const LocatedChunk *chunk,
                        const FileIndex *index, const Box *whole, const View *into, Error *error);

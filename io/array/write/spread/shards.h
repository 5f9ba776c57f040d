// Appends chunks to the shards of a spread array, so that no file ever has two writers.
//
// A shard belongs to the rank that creates its file, which the file system decides atomically, even
// over NFS. Any other rank appends its chunks of that shard to its own spool, and the commit moves
// them over (indexing.h). So blocks need not suit the shards, and no chunk waits in memory for its
// neighbours. Ranks mostly fill whole shards, and then little is spooled.
//
// The main thread opens and closes this, and any threads append at once. No call is collective.
#pragma once

#include "io/array/write/partial_array.h"

typedef struct Shards Shards;

// The array must outlive the result.
Shards *shards_new(const PartialArray *array, Error *error);

// Appends a batch whose chunks all belong to the shard of this number, and says where its first
// byte went. `home` is as in a ChunkPlace.
bool shards_append(Shards *shards, int64_t number, const EncodedBatch *batch, int64_t *home,
                   int64_t *offset, Error *error);

// With no append in flight. Closes the few files that are kept open, which is when a network file
// system reports its failures. Later appends open them again. Both calls accept NULL.
bool shards_close_files(Shards *shards, Error *error);
void shards_free(Shards *shards);

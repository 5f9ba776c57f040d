// Where the chunks lie in one file of a grid (file_grid.h), and a bounded cache of such indices, so
// that a shard's index or a slice's header is not parsed again for each task that reads from it.
// Workers call all of this, several at a time.
#pragma once

#include "core/box.h"
#include "io/codec/chain.h"
#include "io/file/input_files.h"

enum { PLACE_ABSENT = -1 };

// The bytes of one chunk. A `size` of PLACE_ABSENT stands for a chunk that has the fill value.
typedef struct {
    int64_t offset, size;
} StoredPlace;

typedef struct FileIndex {
    // The files of one array may differ in these.
    int64_t chunk[AXES]; // Chunks tile the cell from its corner.
    CodecChain chain;
    bool swapped;
    bool needs_library; // The grid's `read` must read this file, and the index has no places.

    int64_t count;
    StoredPlace *places; // For each chunk of the cell, in C order. All must lie within the file.

    // The rest belongs to the cache.
    uint64_t grid;
    int64_t cell;
    InputFile file; // As it was when it was indexed. It has no path.
    _Atomic int users;
} FileIndex;

// A zeroed index with room for `count` places. The caller is its one user.
FileIndex *file_index_new(int64_t count, Error *error);

// The last user to release an index frees it. Accepts NULL.
void file_index_release(FileIndex *index);

// The smallest box of the cell's whole chunks that holds `box`.
Box file_index_chunks(const FileIndex *index, const Box *cell, const Box *box);

StoredPlace file_index_place(const FileIndex *index, const Box *cell, const Box *chunk);

typedef struct IndexCache IndexCache;

IndexCache *index_cache_new(Error *error);
// Accepts NULL.
void index_cache_free(IndexCache *cache);

// A number that no other grid of this cache has. It is for the main thread.
uint64_t index_cache_new_grid(IndexCache *cache);

// Gives the index of a cell of a grid, which the caller must release, or NULL.
FileIndex *index_cache_find(IndexCache *cache, uint64_t grid, int64_t cell);

// Becomes one more user of an index whose `grid` and `cell` are set. It drops others to make room.
void index_cache_add(IndexCache *cache, FileIndex *index);

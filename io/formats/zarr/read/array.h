// What the metadata of a Zarr array says about its voxels, in the same terms for versions 2 and 3.
// It is plain data, which parse.h fills in and any thread may then use.
#pragma once

#include "core/dataset.h"
#include "core/path.h"
#include "io/codec/chain.h"

// The index of a shard with this many chunks takes 16 MiB.
enum { MOST_SHARD_CHUNKS = 1 << 20 };

// A list of the six axes, from the slowest in storage to the fastest.
typedef struct {
    int axis[AXES];
} StoredOrder;

typedef struct {
    bool index_is_first, index_is_big_endian, index_has_checksum;
    StoredOrder order; // That of the index's entries.
} ShardLayout;

typedef struct {
    Shape shape;
    DType type;
    bool has_type; // It is set even if something else is refused later.
    bool is_bool, is_big_endian;
    _Alignas(8) char fill[8]; // In this machine's byte order.

    int64_t cell[AXES];  // What one file holds: a shard, or else a chunk.
    int64_t chunk[AXES]; // What is encoded as a unit.
    StoredOrder order;   // That of the voxels in a chunk.
    CodecChain chain;
    Text codec_names; // For people: "transpose, blosc".
    bool is_sharded;
    ShardLayout shards;

    // A file's name is its place in the grid of cells, such as "c/0/1" or "0.1".
    bool has_key_prefix;
    char separator;
} ZarrArray;

// The name of a cell's file, from the array's folder.
Path zarr_array_key(const ZarrArray *array, const Box *cell);

// The reverse. It is false for a name that is no cell's.
bool zarr_array_find_cell(const ZarrArray *array, const char *key, Box *cell);

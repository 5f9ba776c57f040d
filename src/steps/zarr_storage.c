#include "src/steps/zarr_storage.h"

#include "src/steps/axes.h"

#include <inttypes.h>
#include <string.h>

enum { CHUNK_VOXELS = 64 * 64 * 64, SHARD_CHUNKS = 256, SPACE_AXES = 3 };

// A volume gets smaller shards until it has this many files, which cores can write side by side.
// A shard of fewer chunks than the least would hardly save any files.
enum { WANTED_SHARDS = 32, LEAST_SHARD_CHUNKS = 16 };

// A shard's index takes 16 bytes for each chunk, and a reader loads all of it.
enum { MOST_SHARD_CHUNKS = 1 << 20 };

// Blosc's sizes have 31 bits, and must hold its framing too.
enum { MOST_BLOSC_BYTES = 2047 << 20 };

// Doubles the shortest of the last three space axes, until the chunk is full. A viewer shows one
// time and one channel, so a chunk spans neither, except for the samples of an RGB pixel. An array
// that has no space gets chunks along its last axis.
static void chunk_choose(int64_t chunk[AXES], const Shape *shape, const Axes *axes) {
    for (;;) {
        int shortest = -1;
        for (int axis = LAST_AXIS, seen = 0; axis >= 0 && seen < SPACE_AXES; axis--) {
            AxisKind kind = axes->axis[axis].kind;
            bool is_space = kind != AXIS_TIME && kind != AXIS_CHANNEL;
            seen += is_space;
            if ((is_space || axis == LAST_AXIS) && chunk[axis] < shape->length[axis] &&
                (shortest < 0 || chunk[axis] < chunk[shortest]))
                shortest = axis;
        }
        if (shortest < 0 || 2 * extent_voxels(chunk) > CHUNK_VOXELS)
            return;
        chunk[shortest] = min_i64(2 * chunk[shortest], shape->length[shortest]);
    }
}

// Doubles the axes from `last` down to `first` in turn, while the shard stays within `most` chunks.
// `across` and `grid` count the chunks along each axis of the shard and of the array.
static void shard_grow(int64_t across[AXES], const int64_t grid[AXES], int first, int last,
                       int64_t most) {
    for (bool grew = true; grew;) {
        grew = false;
        for (int axis = last; axis >= first; axis--) {
            int64_t longer = min_i64(2 * across[axis], grid[axis]);
            if (longer > across[axis] && extent_voxels(across) / across[axis] * longer <= most) {
                across[axis] = longer;
                grew = true;
            }
        }
    }
}

// A shard grows across the slices before it grows through them. Ranks work on slabs of slices, so
// each then fills whole shards, and few shards are shared.
static void shard_choose(Storage *storage, const Shape *shape) {
    int64_t grid[AXES], across[AXES] = {1, 1, 1, 1, 1, 1};
    for (int axis = 0; axis < AXES; axis++)
        grid[axis] = divide_up(shape->length[axis], storage->chunk[axis]);
    int64_t most = max_i64(LEAST_SHARD_CHUNKS, extent_voxels(grid) / WANTED_SHARDS);
    most = min_i64(most, SHARD_CHUNKS);
    shard_grow(across, grid, LAST_AXIS - 1, LAST_AXIS, most);
    for (int axis = LAST_AXIS - 2; axis >= 0; axis--)
        shard_grow(across, grid, axis, axis, most);
    for (int axis = 0; axis < AXES; axis++) {
        int64_t even = divide_up(grid[axis], divide_up(grid[axis], across[axis]));
        storage->per_file[axis] = even * storage->chunk[axis];
    }
}

// A length that spans its axis need be no multiple of the chunk's, which may have been cut to fit.
static bool shard_read(const Value *shards, const Shape *shape, Storage *storage, Error *error) {
    if (!shape_check_each_axis(shape, shards, error))
        return false;
    int64_t chunks = 1;
    for (int i = 0, axis = shape_first_axis(shape); axis < AXES; i++, axis++) {
        int64_t length = min_i64(list_integer(shards, i), shape->length[axis]);
        int64_t chunk = storage->chunk[axis];
        if (length < shape->length[axis] && length % chunk != 0)
            return value_refuse(shards, error,
                                "a shard holds whole chunks, but on axis %d it is %" PRId64
                                " long and a chunk %" PRId64
                                "; use a multiple of that, or set output.chunks",
                                i, length, chunk);
        storage->per_file[axis] = round_up(length, chunk);
        chunks *= divide_up(length, chunk);
    }
    storage->sharded = chunks > 1;
    return chunks <= MOST_SHARD_CHUNKS ||
           value_refuse(shards, error,
                        "a shard would hold %" PRId64
                        " chunks, and %d is the limit; aim at a few hundred",
                        chunks, MOST_SHARD_CHUNKS);
}

// Zarr's standard codecs shuffle only within Blosc, which volproc writes only around zstd.
static bool framing_choose(const Value *output, DType type, Storage *storage, Error *error) {
    bool is_gzip = storage->compression == COMPRESSION_GZIP;
    if (is_gzip && table_integer(output, "shuffle", false))
        return value_refuse(table_find(output, "shuffle"), error,
                            "Zarr's gzip has no shuffle; remove output.shuffle, or use zstd");
    storage->shuffle = storage->shuffle && !is_gzip && dtype_size(type) > 1;
    if (storage->shuffle && extent_voxels(storage->chunk) * dtype_size(type) > MOST_BLOSC_BYTES)
        return value_refuse(table_find(output, "chunks"), error,
                            "a shuffled chunk of Zarr may take 2047 MiB; aim at about 1 MiB");
    if (storage->shuffle)
        storage->framing = FRAMING_BLOSC;
    else if (is_gzip && storage->zarr_version == 3)
        storage->framing = FRAMING_GZIP;
    return true;
}

bool zarr_storage_choose(const Value *output, const Shape *shape, const Axes *axes, DType type,
                         Storage *storage, Error *error) {
    const Value *shards = table_find(output, "shards");
    storage->chunked = true;
    storage->zarr_version = (int)table_integer(output, "zarr_version", 3);
    if (!table_find(output, "chunks"))
        chunk_choose(storage->chunk, shape, axes);
    memcpy(storage->per_file, storage->chunk, sizeof storage->per_file);
    if (!framing_choose(output, type, storage, error))
        return false;
    if (storage->zarr_version == 2)
        return !shards || value_refuse(shards, error,
                                       "Zarr 2 has no shards; remove output.shards, or set "
                                       "output.zarr_version to 3");
    if (shards)
        return shard_read(shards, shape, storage, error);
    shard_choose(storage, shape);
    storage->sharded = extent_voxels(storage->per_file) > extent_voxels(storage->chunk);
    return true;
}

Storage zarr_storage_fit(const Storage *like, const Shape *shape) {
    Storage storage = *like;
    for (int axis = 0; axis < AXES; axis++) {
        int64_t length = shape->length[axis];
        storage.chunk[axis] = min_i64(like->chunk[axis], length);
        storage.per_file[axis] =
            round_up(min_i64(like->per_file[axis], length), storage.chunk[axis]);
    }
    return storage;
}

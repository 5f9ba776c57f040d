#include "io/formats/zarr/read/listing.h"

#include "io/formats/zarr/read/census.h"
#include "io/formats/zarr/read/ome.h"
#include "io/formats/zarr/read/parse.h"
#include "io/formats/zarr/read/tree.h"
#include "io/formats/zarr/read/voxel_type.h"

#include <math.h>
#include <stdlib.h>

static Text extent_text(const ZarrArray *array, const int64_t extent[AXES]) {
    Shape shape = shape_make(array->shape.rank, extent + AXES - array->shape.rank);
    return shape_text(&shape);
}

static bool describe_storage(const char *folder, const ZarrArray *array, ListedDataset *entry,
                             Arena *arena, Error *error) {
    ChunkCensus census;
    if (!census_take(folder, array, &census, error))
        return false;
    entry->stored_bytes = census.stored_bytes;
    entry->chunk_count = census.chunks;
    entry->absent_chunks = census.chunks - census.stored_chunks;
    entry->storage = arena_printf(arena, error, "chunks %s", extent_text(array, array->chunk).text);
    if (array->is_sharded)
        entry->shards = arena_printf(arena, error, "%s", extent_text(array, array->cell).text);
    return error->status == STATUS_DONE;
}

// An array that cannot be read is listed as far as it is understood. `volproc info` then tries to
// open it, and shows the reason as a warning.
static bool describe(const char *folder, const ZarrNode *node, ListedDataset *entry, Arena *arena,
                     Error *error) {
    ZarrArray array;
    bool is_readable = zarr_array_parse(node, &array, &(Error){0});
    const char *type = extension_name(voxel_type_field(node));
    if (array.has_type)
        type = array.is_bool ? "bool" : dtype_name(array.type);
    bool has_shape = array.shape.length[0] > 0 || array.shape.rank > 0;
    entry->is_dataset = true;
    entry->is_auxiliary = zarr_is_coordinate(node, entry->name);
    entry->holds_voxels = !has_shape || (array.has_type && shape_voxels(&array.shape) > 0);
    entry->rank = array.shape.rank;
    entry->shape =
        arena_printf(arena, error, "%s", has_shape ? shape_text(&array.shape).text : "?");
    entry->type = arena_printf(arena, error, "%s", *type ? type : "compound");
    entry->filters = arena_printf(arena, error, "%s", array.codec_names.text);
    double bytes = array.has_type ? shape_voxels(&array.shape) * dtype_size(array.type) : 0;
    entry->bytes = (int64_t)fmin(bytes, 0x1p62);
    entry->storage = "chunks";
    entry->stored_bytes = -1;
    return error->status == STATUS_DONE &&
           (!is_readable || describe_storage(folder, &array, entry, arena, error));
}

static bool add_entry(const char *store, const char *name, Listing *listing, Error *error) {
    ListedDataset *entries =
        memory_grow(listing->entry, listing->count, &listing->capacity, sizeof *entries, error);
    if (!entries)
        return false;
    listing->entry = entries;
    ListedDataset *entry = &entries[listing->count++];
    *entry = (ListedDataset){.name = name, .identity = listing->count};
    Path folder = zarr_node_folder(store, name);
    ZarrNode node;
    bool ok = zarr_node_open(folder.text, &node, error) &&
              describe(folder.text, &node, entry, &listing->arena, error);
    zarr_node_close(&node);
    return ok;
}

static bool name_variant(const char *store, Listing *listing, Error *error) {
    ZarrNode root;
    bool ok = zarr_node_open(store, &root, error);
    if (ome_describes(root.attributes))
        listing->format = "ome-zarr";
    zarr_node_close(&root);
    return ok;
}

bool zarr_list(const char *store, Listing *listing, Error *error) {
    Names arrays = {0};
    bool ok = zarr_find_arrays(store, &arrays, &listing->arena, error) &&
              name_variant(store, listing, error);
    for (size_t i = 0; ok && i < arrays.count; i++)
        ok = add_entry(store, arrays.name[i], listing, error);
    free(arrays.name);
    if (ok)
        listing->chosen = zarr_resolve(store, NULL, &listing->arena, &(Error){0});
    return ok;
}

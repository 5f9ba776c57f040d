#include "io/formats/zarr/read/probe.h"

#include "core/axes_json.h"
#include "core/hash.h"
#include "io/array/read/file_grid.h"
#include "io/formats/zarr/read/ome.h"
#include "io/formats/zarr/read/parse.h"
#include "io/formats/zarr/read/shard.h"
#include "io/formats/zarr/read/tree.h"

#include <string.h>

// A level's path from its image may have this many parts, as "scale0/image" has two.
enum { MOST_LEVEL_DEPTH = 4 };

static Path name_cell(const Source *source, const Box *cell) {
    return zarr_array_key(source->format_state, cell);
}

static FileIndex *index_shard(const Source *source, const InputFile *file, int descriptor,
                              const Box *cell, Error *error) {
    (void)cell;
    FileIndex *index = shard_read_index(source->format_state, file, descriptor, error);
    if (!index)
        return NULL;
    memcpy(index->chunk, source->chunk, sizeof index->chunk);
    index->chain = source->chain;
    index->swapped = source->swapped;
    return index;
}

// Axes of length 1 may lie anywhere without moving a voxel.
static bool moves_voxels(const ZarrArray *array) {
    for (int i = 0, last = -1; i < AXES; i++) {
        int axis = array->order.axis[i];
        if (array->chunk[axis] > 1 && axis < last)
            return true;
        last = array->chunk[axis] > 1 ? axis : last;
    }
    return false;
}

static void describe(const ZarrArray *array, Source *source) {
    source->shape = array->shape;
    source->type = array->type;
    source->label = array->is_bool ? LABEL_BOOL : LABEL_NONE;
    source->swapped = dtype_size(array->type) > 1 &&
                      array->is_big_endian != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
    memcpy(source->fill, array->fill, sizeof source->fill);
    memcpy(source->chunk, array->chunk, sizeof source->chunk);
    source->chain = array->chain;
    source->filtered = array->chain.count > 0;
    source->is_transposed = moves_voxels(array);
    memcpy(source->stored_axis, array->order.axis, sizeof source->stored_axis);
}

static void read_own_axes(const ZarrNode *node, Source *source) {
    const json_t *names = zarr_node_axis_names(node);
    int rank = source->shape.rank;
    for (int i = 0; json_array_size(names) == (size_t)rank && i < rank; i++)
        source->axes.axis[AXES - rank + i] =
            axis_named(json_string_value(json_array_get(names, (size_t)i)));
    axes_read_json(node->attributes, rank, &source->axes);
}

static int hash_text(const char *text, size_t length, void *hash) {
    *(uint64_t *)hash = hash_add(*(uint64_t *)hash, text, length);
    return 0;
}

static bool list_meanings(Catalog *catalog, const ZarrNode *node, Source *source, Error *error) {
    const char *name;
    json_t *value;
    json_object_foreach((json_t *)node->attributes, name, value) {
        if (!attribute_gives_meaning(name))
            continue;
        uint64_t hash = HASH_START;
        if (json_dump_callback(value, hash_text, &hash, JSON_ENCODE_ANY | JSON_SORT_KEYS) != 0)
            return error_fail(error, "out of host memory for the attributes of '%s'", source->path);
        if (!meanings_add(&source->meanings, name, hash, &catalog->arena, error))
            return false;
    }
    return true;
}

static const InputFile *watch_node(Catalog *catalog, const ZarrNode *node, Error *error) {
    if (node->attributes_file.text[0] &&
        !catalog_add_file(catalog, node->attributes_file.text, error))
        return NULL;
    return catalog_add_file(catalog, node->file.text, error);
}

// Reads the axes from the group in `folder`, if the array is its level `path`.
static bool read_from_image(Catalog *catalog, Source *source, const char *folder, const char *path,
                            bool *is_level, Error *error) {
    ZarrNode group;
    bool ok = zarr_node_open(folder, &group, error);
    LevelReading reading =
        ok ? ome_read_axes(group.attributes, path, source->shape.rank, &source->axes)
           : LEVEL_UNLISTED;
    *is_level = reading != LEVEL_UNLISTED;
    if (reading == LEVEL_UNCLEAR)
        warnings_add(catalog->warnings,
                     "in '%s', the axes or transformations of the level '%s' do not suit its %d "
                     "axes, so its voxel size is unknown; give `axes` and `voxel_size`",
                     folder, path, source->shape.rank);
    ok = ok && (!*is_level || watch_node(catalog, &group, error));
    zarr_node_close(&group);
    return ok;
}

// A job's `file` may name a level's own folder, so the search goes on above it. What is wrong up
// there is no concern of this array's.
static bool read_image_axes(Catalog *catalog, Source *source, const char *folder, Error *error) {
    size_t store_length = strlen(zarr_node_folder(source->path, "/").text);
    const char *end = folder + strlen(folder);
    bool is_level = false;
    for (int depth = 0; !is_level && depth < MOST_LEVEL_DEPTH; depth++) {
        end = memrchr(folder, '/', (size_t)(end - folder));
        if (!end)
            break;
        Error fault = {0};
        Path above = path_printf("%.*s", (int)(end - folder), folder);
        if (!read_from_image(catalog, source, above.text, end + 1, &is_level, &fault) &&
            (is_level || fault.status == STATUS_FAILED || (size_t)(end - folder) >= store_length)) {
            error_set(error, fault.status, "%s", fault.message);
            return false;
        }
    }
    return true;
}

static bool probe_node(Catalog *catalog, Source *source, const char *folder, const ZarrNode *node,
                       Error *error) {
    if (node->kind != ZARR_ARRAY)
        return zarr_refuse_missing(source->path, source->dataset, error);
    ZarrArray *array = arena_new(&catalog->arena, 1, sizeof *array, error);
    if (!array || !zarr_array_parse(node, array, error))
        return false;
    source->format_state = array;
    describe(array, source);
    read_own_axes(node, source);
    source->file = watch_node(catalog, node, error);
    FileGrid grid = {.folder = folder,
                     .may_lack_files = true,
                     .owns_folder = true,
                     .name = name_cell,
                     .index = array->is_sharded ? index_shard : NULL};
    memcpy(grid.cell, array->cell, sizeof grid.cell);
    return source->file && (!source->is_member || list_meanings(catalog, node, source, error)) &&
           read_image_axes(catalog, source, folder, error) &&
           file_grid_attach(catalog, source, &grid, error);
}

bool zarr_probe(Catalog *catalog, Source *source, Error *error) {
    const char *folder = arena_printf(&catalog->arena, error, "%s",
                                      zarr_node_folder(source->path, source->dataset).text);
    if (!folder)
        return false;
    ZarrNode node;
    bool ok =
        zarr_node_open(folder, &node, error) && probe_node(catalog, source, folder, &node, error);
    zarr_node_close(&node);
    return ok;
}

#include "io/formats/zarr/write/replaceable.h"

#include "io/array/write/spread/older_folder.h"
#include "io/formats/zarr/read/node.h"
#include "io/formats/zarr/read/ome.h"

#include <fnmatch.h>
#include <string.h>

// A limit keeps the search's own depth small.
enum { MOST_GROUP_DEPTH = 64 };

// A folder within the older store.
typedef struct {
    const char *store;
    const ZarrNode *root;
    const ZarrNode *node; // The nearest one at or above the folder.
    int depth;            // Of the folder below an array, or of a group below the root.
    int64_t *arrays;      // Counts those that have been found.
} StoreFolder;

static bool is_metadata(const FolderEntry *entry) {
    return entry->kind == ENTRY_FILE && fnmatch("@(zarr.json|.zarray|.zgroup|.zattrs|.zmetadata)",
                                                entry->name, FNM_EXTMATCH) == 0;
}

// A key has an index for each axis, between slashes or dots, and by default version 3 puts a "c"
// before them.
static bool is_part_of_key(const char *name, const StoreFolder *folder) {
    const json_t *encoding = json_object_get(folder->node->metadata, "chunk_key_encoding");
    bool has_prefix = folder->depth == 0 && folder->node->version == 3 &&
                      strcmp(document_text(encoding, "name"), "v2") != 0;
    const char *pattern = has_prefix ? "c*(.+([0-9]))" : "+([0-9])*(.+([0-9]))";
    return folder->depth <= AXES && fnmatch(pattern, name, FNM_EXTMATCH) == 0;
}

static bool check_array_entry(const void *context, const FolderEntry *entry, Error *error) {
    StoreFolder folder = *(const StoreFolder *)context;
    if (folder.depth == 0 && is_metadata(entry))
        return true;
    if (entry->kind == ENTRY_OTHER || !is_part_of_key(entry->name, &folder))
        return older_folder_refuse(folder.store, entry->path, "Zarr", error);
    folder.depth++;
    return entry->kind == ENTRY_FILE ||
           older_folder_visit(entry->path, check_array_entry, &folder, error);
}

static bool is_level(const StoreFolder *folder, const char *path) {
    Axes unused = {0};
    const char *from_root = path + strlen(folder->store) + 1;
    return ome_read_axes(folder->root->attributes, from_root, 0, &unused) != LEVEL_UNLISTED;
}

// An output of several datasets records the same job at its root and in each array.
static bool is_of_same_job(const StoreFolder *folder, const ZarrNode *array) {
    return json_equal(json_object_get(folder->root->attributes, "volproc_job"),
                      json_object_get(array->attributes, "volproc_job"));
}

static bool check_group_entry(const void *context, const FolderEntry *entry, Error *error);

// A group is part of the output only if it leads to one of its arrays.
static bool check_member(const StoreFolder *parent, const ZarrNode *node, const char *path,
                         Error *error) {
    StoreFolder folder = *parent;
    folder.node = node;
    if (node->kind == ZARR_ARRAY && (is_level(parent, path) || is_of_same_job(parent, node))) {
        ++*folder.arrays;
        folder.depth = 0;
        return older_folder_visit(path, check_array_entry, &folder, error);
    }
    int64_t arrays_before = *folder.arrays;
    if (node->kind == ZARR_GROUP && ++folder.depth <= MOST_GROUP_DEPTH &&
        !older_folder_visit(path, check_group_entry, &folder, error))
        return false;
    return *folder.arrays > arrays_before || older_folder_refuse(folder.store, path, "Zarr", error);
}

static bool check_group_entry(const void *context, const FolderEntry *entry, Error *error) {
    const StoreFolder *folder = context;
    if (entry->kind != ENTRY_FOLDER)
        return is_metadata(entry) || older_folder_refuse(folder->store, entry->path, "Zarr", error);
    ZarrNode node;
    bool ok = zarr_node_open(entry->path, &node, error) &&
              check_member(folder, &node, entry->path, error);
    zarr_node_close(&node);
    return ok;
}

bool zarr_check_replaceable(const OutputSpec *spec, Error *error) {
    ZarrNode root;
    int64_t arrays = 0;
    StoreFolder folder = {spec->file, &root, &root, .arrays = &arrays};
    bool ok = zarr_node_open(spec->file, &root, error);
    if (!ok)
        error_prefix(error, "--overwrite leaves '%s' alone, since ", spec->file);
    ok = ok && older_folder_visit(spec->file,
                                  root.kind == ZARR_ARRAY ? check_array_entry : check_group_entry,
                                  &folder, error);
    zarr_node_close(&root);
    return ok;
}

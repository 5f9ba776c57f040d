#include "io/formats/zarr/read/tree.h"

#include "io/file/file.h"
#include "io/formats/zarr/read/ome.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MOST_GROUP_DEPTH = 32, MOST_NAMES_SHOWN = 12 };

typedef struct {
    const char *store;
    // An image counts as its finest level alone, and the coordinates of an axis do not count.
    bool wants_candidates;
    size_t enough; // The search may end once it has found this many.
    Names *found;
    Arena *arena;
    Error *error;
} ArraySearch;

// A group on the way down. A link that leads back to one of these is not followed.
typedef struct Ancestor {
    const struct Ancestor *parent;
    int depth;
    dev_t device;
    ino_t inode;
} Ancestor;

bool zarr_is_coordinate(const ZarrNode *node, const char *name) {
    const json_t *axes = zarr_node_axis_names(node);
    const char *only =
        json_array_size(axes) == 1 ? json_string_value(json_array_get(axes, 0)) : NULL;
    return only && strcmp(only, basename(name)) == 0;
}

static bool add_below(const ArraySearch *search, const char *name, const char *below) {
    const char *full = zarr_node_name(name, below, search->arena, search->error);
    return full && names_add(search->found, full, search->arena, search->error);
}

static bool search_node(const ArraySearch *search, const char *name, const Ancestor *parent);

static bool search_members(const ArraySearch *search, const char *name, const char *folder,
                           const Ancestor *parent) {
    struct stat status = {0};
    (void)stat(folder, &status); // Listing it says what is wrong.
    Ancestor group = {parent, parent ? parent->depth + 1 : 1, status.st_dev, status.st_ino};
    for (; parent; parent = parent->parent)
        if (parent->device == group.device && parent->inode == group.inode)
            return true;
    if (group.depth > MOST_GROUP_DEPTH)
        return error_refuse(search->error,
                            "the groups of '%s' are nested more than %d deep, so name an array "
                            "with `dataset`",
                            search->store, MOST_GROUP_DEPTH);
    Names members = {0};
    bool ok = zarr_node_list_folders(folder, &members, search->arena, search->error);
    for (size_t i = 0; ok && i < members.count && search->found->count < search->enough; i++) {
        const char *member = zarr_node_name(name, members.name[i], search->arena, search->error);
        ok = member && search_node(search, member, &group);
    }
    free(members.name);
    return ok;
}

static bool search_group(const ArraySearch *search, const char *name, const ZarrNode *node,
                         const Ancestor *parent) {
    Path folder = zarr_node_folder(search->store, name);
    const char *level = ome_finest_level(node->attributes);
    if (search->wants_candidates && level)
        return add_below(search, name, level);
    if (search->wants_candidates && !parent && ome_wraps_images(node->attributes) &&
        zarr_node_exists(path_printf("%s/0", folder.text).text, search->error)) {
        const char *first = zarr_node_name(name, "0", search->arena, search->error);
        return first && search_node(search, first, &(Ancestor){.depth = 1});
    }
    return search->error->status == STATUS_DONE &&
           search_members(search, name, folder.text, parent);
}

// Some writers leave the root without metadata, so the folder where a search starts needs none.
static bool search_node(const ArraySearch *search, const char *name, const Ancestor *parent) {
    Path folder = zarr_node_folder(search->store, name);
    ZarrNode node;
    bool ok = zarr_node_open(folder.text, &node, search->error);
    if (node.kind == ZARR_NOTHING && !parent && file_is_folder(folder.text, search->error))
        node.kind = ZARR_GROUP;
    ok = ok && search->error->status == STATUS_DONE;
    if (ok && node.kind == ZARR_GROUP)
        ok = search_group(search, name, &node, parent);
    else if (ok && node.kind == ZARR_ARRAY &&
             !(search->wants_candidates && parent && zarr_is_coordinate(&node, name)))
        ok = names_add(search->found, name, search->arena, search->error);
    zarr_node_close(&node);
    return ok;
}

// Ends a refusal with some of the store's arrays.
static void suggest_arrays(const char *store, Error *error) {
    Names arrays = {0};
    Arena arena = {0};
    ArraySearch search = {store, false, MOST_NAMES_SHOWN + 1, &arrays, &arena, &(Error){0}};
    size_t used = strlen(error->message), size = sizeof error->message;
    if (search_node(&search, "/", NULL) && arrays.count == 0)
        snprintf(error->message + used, size - used, "; it has no arrays");
    for (size_t i = 0; i < arrays.count && used < size; i++)
        used += (size_t)snprintf(error->message + used, size - used, "%s%s", i ? ", " : "; it has ",
                                 i < MOST_NAMES_SHOWN ? arrays.name[i]
                                                      : "and more, which `volproc info` lists");
    free(arrays.name);
    arena_free(&arena);
}

bool zarr_refuse_missing(const char *store, const char *name, Error *error) {
    Path folder = zarr_node_folder(store, name);
    bool lacks_metadata =
        file_is_folder(folder.text, error) && !zarr_node_exists(folder.text, error);
    if (error->status != STATUS_DONE)
        return false;
    if (lacks_metadata)
        return error_refuse(error,
                            "'%s' has no zarr.json, .zarray or .zgroup, so it is not a Zarr array "
                            "or group; if it was copied, copy its hidden files too",
                            folder.text);
    error_set(error, STATUS_REFUSED, "'%s' has no array '%s'", store, name);
    suggest_arrays(store, error);
    return false;
}

bool zarr_find_arrays(const char *store, Names *arrays, Arena *arena, Error *error) {
    ArraySearch search = {store, false, SIZE_MAX, arrays, arena, error};
    return search_node(&search, "/", NULL) &&
           (arrays->count > 0 || zarr_node_exists(store, error) ||
            zarr_refuse_missing(store, "/", error));
}

const char *zarr_resolve(const char *store, const char *dataset, Arena *arena, Error *error) {
    const char *name = zarr_node_name("/", dataset ? dataset : "", arena, error);
    Names found = {0};
    ArraySearch search = {store, true, 2, &found, arena, error};
    bool ok = name && search_node(&search, name, NULL);
    const char *chosen = ok && found.count == 1 ? found.name[0] : NULL;
    free(found.name);
    if (!ok || chosen)
        return chosen;
    if (found.count == 0 && !zarr_node_exists(zarr_node_folder(store, name).text, error)) {
        (void)zarr_refuse_missing(store, name, error);
        return NULL;
    }
    error_set(error, STATUS_REFUSED, "'%s' has no one obvious array, so name it with `dataset`",
              zarr_node_folder(store, name).text);
    suggest_arrays(store, error);
    return NULL;
}

// A folder with no metadata counts as a match, so that it is refused and does not shorten a join.
static bool match_end(const ArraySearch *search, const char *name, const ZarrNode *node) {
    const char *level = node->kind == ZARR_GROUP ? ome_finest_level(node->attributes) : "";
    return !level || add_below(search, name, level);
}

static bool match_node(const ArraySearch *search, const char *name, const char *pattern);

// A member whose own name holds wildcards is taken by that name alone.
static bool match_members(const ArraySearch *search, const char *name, const char *pattern) {
    int length = (int)strcspn(pattern, "/");
    const char *part = arena_printf(search->arena, search->error, "%.*s", length, pattern);
    Names members = {0};
    bool ok = part && zarr_node_list_folders(zarr_node_folder(search->store, name).text, &members,
                                             search->arena, search->error);
    bool is_exact = ok && names_hold(&members, part);
    for (size_t i = 0; ok && i < members.count; i++) {
        if (is_exact ? strcmp(part, members.name[i]) != 0
                     : fnmatch(part, members.name[i], FNM_PERIOD) != 0)
            continue;
        const char *member = zarr_node_name(name, members.name[i], search->arena, search->error);
        ok = member && match_node(search, member, pattern + length);
    }
    free(members.name);
    return ok;
}

static bool match_node(const ArraySearch *search, const char *name, const char *pattern) {
    pattern += strspn(pattern, "/");
    ZarrNode node;
    bool ok = zarr_node_open(zarr_node_folder(search->store, name).text, &node, search->error);
    if (ok && !*pattern)
        ok = match_end(search, name, &node);
    else if (ok && node.kind != ZARR_ARRAY)
        ok = match_members(search, name, pattern);
    zarr_node_close(&node);
    return ok;
}

bool zarr_holds(const char *store, const char *pattern, Error *error) {
    Arena arena = {0};
    Names matches = {0};
    ArraySearch search = {store, false, SIZE_MAX, &matches, &arena, error};
    bool is_found = match_node(&search, "/", pattern) && matches.count > 0;
    free(matches.name);
    arena_free(&arena);
    return is_found;
}

bool zarr_match(const char *store, const char *pattern, Names *matches, Arena *arena,
                Error *error) {
    ArraySearch search = {store, false, SIZE_MAX, matches, arena, error};
    if (!match_node(&search, "/", pattern))
        return false;
    if (matches->count > 0)
        return true;
    error_set(error, STATUS_REFUSED, "no array in '%s' matches '%s'", store, pattern);
    suggest_arrays(store, error);
    return false;
}

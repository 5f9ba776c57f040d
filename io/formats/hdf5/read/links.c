#include "io/formats/hdf5/read/links.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool link_target(hid_t location, const char *name, char *text, size_t size) {
    H5L_info_t link;
    char value[2 * PATH_MAX] = "";
    const char *file = "", *object = value;
    if (H5Lget_info(location, name, &link, H5P_DEFAULT) < 0 || link.type == H5L_TYPE_HARD ||
        link.u.val_size >= sizeof value ||
        H5Lget_val(location, name, value, link.u.val_size, H5P_DEFAULT) < 0)
        return false;
    if (link.type == H5L_TYPE_EXTERNAL &&
        H5Lunpack_elink_val(value, link.u.val_size, NULL, &file, &object) < 0)
        return false;
    return snprintf(text, size, "%s%s%s", file, *file ? ":" : "", object) >= 0;
}

typedef struct {
    Catalog *catalog;
    Error *error;
    const InputFile *expected; // Where the last link should lead.
} Traversal;

// HDF5 finds the file by itself. Looking for it too gives the catalog its say, and a better
// message.
static herr_t note_external_link(const char *holder, const char *group, const char *file,
                                 const char *object, unsigned *flags, hid_t access, void *context) {
    (void)group, (void)flags, (void)access;
    Traversal *traversal = context;
    Catalog *catalog = traversal->catalog;
    Error *error = traversal->error;
    const char *path = catalog_add_file(catalog, holder, error)
                           ? catalog_locate(catalog, holder, file, "HDF5_EXT_PREFIX", error)
                           : NULL;
    if (path && !*path)
        error_set(error, STATUS_REFUSED,
                  "'%s' links to '%s' in '%s', which is missing; put that file beside it, or name "
                  "its folder in HDF5_EXT_PREFIX",
                  holder, object, file);
    traversal->expected = path && *path ? catalog_add_file(catalog, path, error) : NULL;
    return traversal->expected ? 0 : -1;
}

// Behind a symbolic link, HDF5 would rather take a namesake from the working directory.
static bool check_destination(const Traversal *traversal, hid_t handle, const char *path,
                              const char *dataset) {
    char reached[PATH_MAX];
    if (!traversal->expected)
        return true;
    if (H5Fget_name(handle, reached, sizeof reached) < 0)
        return error_refuse(traversal->error, "cannot follow '%s' in '%s': %s", dataset, path,
                            hdf5_cause().text);
    return file_has_path(traversal->expected, reached, traversal->error) ||
           error_refuse(traversal->error,
                        "'%s' in '%s' links to a file that could be either '%s' or '%s'; name the "
                        "right folder in HDF5_EXT_PREFIX",
                        dataset, path, traversal->expected->path, reached);
}

// Follows the name a part at a time, to find the one that fails.
static void explain_failure(hid_t file, const char *path, const char *dataset, Error *error) {
    Text cause = hdf5_cause();
    char part[PATH_MAX], target[PATH_MAX];
    for (size_t end = 0; dataset[end] && error->status == STATUS_DONE;) {
        end += strspn(dataset + end, "/");
        end += strcspn(dataset + end, "/");
        snprintf(part, sizeof part, "%.*s", (int)end, dataset);
        hid_t object = H5Oopen(file, part, H5P_DEFAULT);
        bool is_group = object >= 0 && H5Iget_type(object) == H5I_GROUP;
        bool is_dataset = object >= 0 && H5Iget_type(object) == H5I_DATASET;
        hdf5_release(object);
        if (is_group && dataset[end])
            continue;
        if (object < 0 && link_target(file, part, target, sizeof target)) {
            error_set(error, STATUS_REFUSED,
                      "'%s' in '%s' links to '%s', which cannot be opened: %s", part, path, target,
                      cause.text);
        } else if (object >= 0 ? !is_dataset || dataset[end]
                               : H5Lexists(file, part, H5P_DEFAULT) == 0) {
            error_set(error, STATUS_REFUSED, "'%s' has no dataset '%s'%s", path, dataset,
                      is_group                         ? " (that is a group)"
                      : pattern_has_wildcards(dataset) ? " (a pattern needs `join`)"
                                                       : "");
            datasets_suggest(path, error);
        } else {
            break;
        }
    }
    error_set(error, STATUS_REFUSED, "cannot open '%s' in '%s': %s", dataset, path, cause.text);
}

hid_t dataset_open(Catalog *catalog, const char *path, const char *dataset, Error *error) {
    hid_t file = hdf5_open_to_read(path, error);
    if (file < 0)
        return file;
    Traversal traversal = {catalog, error, NULL};
    hid_t access = H5Pcreate(H5P_DATASET_ACCESS), handle = H5I_INVALID_HID;
    if (access >= 0 && (!catalog || (catalog_add_file(catalog, path, error) &&
                                     H5Pset_elink_cb(access, note_external_link, &traversal) >= 0)))
        handle = H5Dopen2(file, dataset, access);
    if (handle < 0) {
        explain_failure(file, path, dataset, error);
    } else if (!check_destination(&traversal, handle, path, dataset)) {
        hdf5_release(handle);
        handle = H5I_INVALID_HID;
    }
    hdf5_release(access);
    hdf5_release(file);
    return handle;
}

bool dataset_may_exist(const char *path, const char *dataset) {
    Error ignored = {0};
    hid_t file = hdf5_open_to_read(path, &ignored);
    bool absent = file >= 0 && H5Lexists(file, dataset, H5P_DEFAULT) <= 0;
    hdf5_release(file);
    return !absent;
}

// One part of a pattern, matched against the links of one group.
typedef struct {
    hid_t file;
    const char *path;
    Names *matches;
    Arena *arena;
    Error *error;
    const char *group;
    const char *part, *rest;
} Matcher;

static bool match_below(Matcher matcher, const char *group, const char *pattern);

// A broken link counts as a match, so that it is refused and does not shorten the join.
static bool match_link(const Matcher *matcher, const char *name) {
    const char *full = arena_printf(matcher->arena, matcher->error, "%s/%s", matcher->group, name);
    if (!full)
        return false;
    hid_t object = H5Oopen(matcher->file, full, H5P_DEFAULT);
    H5I_type_t kind = object < 0 ? H5I_BADID : H5Iget_type(object);
    hdf5_release(object);
    if (kind == H5I_BADID || (kind == H5I_DATASET && !*matcher->rest))
        return names_add(matcher->matches, full, matcher->arena, matcher->error);
    return kind != H5I_GROUP || !*matcher->rest || match_below(*matcher, full, matcher->rest);
}

static herr_t visit_link(hid_t group, const char *name, const H5L_info_t *link, void *context) {
    (void)group, (void)link;
    const Matcher *matcher = context;
    return fnmatch(matcher->part, name, 0) != 0 || match_link(matcher, name) ? 0 : -1;
}

static bool match_below(Matcher matcher, const char *group, const char *pattern) {
    pattern += strspn(pattern, "/");
    int length = (int)strcspn(pattern, "/");
    matcher.group = group;
    matcher.rest = pattern + length + strspn(pattern + length, "/");
    matcher.part = arena_printf(matcher.arena, matcher.error, "%.*s", length, pattern);
    if (!matcher.part)
        return false;
    hid_t handle = H5Gopen2(matcher.file, *group ? group : "/", H5P_DEFAULT);
    htri_t exact = handle < 0 ? -1 : H5Lexists(handle, matcher.part, H5P_DEFAULT);
    bool ok = exact > 0 ? match_link(&matcher, matcher.part)
                        : exact == 0 && H5Literate(handle, H5_INDEX_NAME, H5_ITER_NATIVE, NULL,
                                                   visit_link, &matcher) >= 0;
    if (!ok)
        error_set(matcher.error, STATUS_REFUSED, "cannot list '%s/' in '%s': %s", group,
                  matcher.path, hdf5_cause().text);
    hdf5_release(handle);
    return ok;
}

const char *dataset_resolve(const char *path, const char *dataset, Arena *arena, Error *error) {
    if (!dataset)
        dataset = dataset_choose(path, arena, error);
    return dataset ? hdf5_normalise(dataset, arena, error) : NULL;
}

bool datasets_match(const char *path, const char *pattern, Names *matches, Arena *arena,
                    Error *error) {
    if (!pattern || !pattern_has_wildcards(pattern)) {
        const char *name = dataset_resolve(path, pattern, arena, error);
        return name && names_add(matches, name, arena, error);
    }
    Matcher matcher = {hdf5_open_to_read(path, error), path, matches, arena, .error = error};
    bool ok = matcher.file >= 0 && match_below(matcher, "", pattern);
    hdf5_release(matcher.file);
    if (ok && matches->count == 0) {
        ok = error_refuse(error, "no dataset in '%s' matches '%s'", path, pattern);
        datasets_suggest(path, error);
    }
    names_sort(matches);
    return ok;
}

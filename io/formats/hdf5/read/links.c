#include "io/formats/hdf5/read/links.h"

#include "core/pattern.h"
#include "io/formats/hdf5/opening.h"
#include "io/formats/hdf5/read/files.h"
#include "io/formats/hdf5/read/listing.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    Catalog *catalog;
    Error *error;
    const InputFile *expected; // Where the last link should lead.
} Traversal;

// HDF5 calls this before it follows an external link, and then finds the file by itself. We look
// for the file too, to add it to the catalog and to give a better message if it is missing.
static herr_t note_external_link(const char *holder, const char *group, const char *file,
                                 const char *object, unsigned *flags, hid_t access, void *context) {
    (void)group, (void)flags, (void)access;
    Traversal *traversal = context;
    Catalog *catalog = traversal->catalog;
    Error *error = traversal->error;
    const char *path = files_add(catalog, holder, NULL, error)
                           ? files_find(catalog, holder, file, "HDF5_EXT_PREFIX", error)
                           : NULL;
    if (path && !*path)
        error_set(error, STATUS_REFUSED,
                  "'%s' links to '%s' in '%s', which is missing; put that file beside it, or name "
                  "its folder in HDF5_EXT_PREFIX",
                  holder, object, file);
    traversal->expected = path && *path ? files_add(catalog, path, NULL, error) : NULL;
    return traversal->expected ? 0 : -1;
}

// Checks that HDF5 reached the file that we expected. Behind a symbolic link, it prefers a file of
// the same name in the working directory.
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

static hid_t follow_name(Catalog *catalog, hid_t file, const char *path, const char *dataset,
                         Error *error) {
    Traversal traversal = {catalog, error, NULL};
    hid_t access = H5Pcreate(H5P_DATASET_ACCESS), handle = H5I_INVALID_HID;
    if (access >= 0 && (!catalog || H5Pset_elink_cb(access, note_external_link, &traversal) >= 0))
        handle = H5Dopen2(file, dataset, access);
    if (handle < 0) {
        explain_failure(file, path, dataset, error);
    } else if (!check_destination(&traversal, handle, path, dataset)) {
        hdf5_release(handle);
        handle = H5I_INVALID_HID;
    }
    hdf5_release(access);
    return handle;
}

hid_t dataset_open(Catalog *catalog, const char *path, const char *dataset, Error *error) {
    struct stat status;
    hid_t file = hdf5_open_with_status(path, &status, error), handle = H5I_INVALID_HID;
    if (file >= 0 && (!catalog || files_add(catalog, path, &status, error))) {
        handle = hdf5_take_dataset(dataset);
        if (handle < 0)
            handle = follow_name(catalog, file, path, dataset, error);
    }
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

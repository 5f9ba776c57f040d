#include "io/formats/hdf5/read/files.h"

#include "io/formats/hdf5/read/activity.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// One scan may leave thousands of such files, so only the first is named.
static void warn_of_open_file(Catalog *catalog, const char *path, Activity activity) {
    if (catalog->has_warned_of_writer)
        warnings_add(catalog->warnings, "further input files are marked as open for writing too");
    else if (activity == ACTIVITY_ABANDONED)
        warnings_add(catalog->warnings,
                     "'%s' was never closed by the program that wrote it, so it may be incomplete; "
                     "check its last frames",
                     path);
    else
        warnings_add(catalog->warnings,
                     "'%s' is marked as open for writing, so it may be incomplete; check that its "
                     "writer has finished",
                     path);
    catalog->has_warned_of_writer = true;
}

static bool check_not_being_written(Catalog *catalog, const InputFile *file, Error *error) {
    const char *path = file->path;
    bool heeds_locks = catalog->context->heeds_locks;
    Activity activity;
    if (!activity_find(file, heeds_locks, &activity, error))
        return false;
    if (activity == ACTIVITY_CERTAIN && heeds_locks)
        return error_refuse(
            error,
            "'%s' is open for writing in another program, so it may be incomplete; close it "
            "there, or set HDF5_USE_FILE_LOCKING=FALSE to read it as it is",
            path);
    if (activity == ACTIVITY_LIKELY && heeds_locks)
        return error_refuse(
            error,
            "'%s' is marked as open for writing and changed in the last %d s, so it "
            "may be incomplete; wait until its writer has finished, or set "
            "HDF5_USE_FILE_LOCKING=FALSE to read it as it is",
            path, ACTIVITY_QUIET_SECONDS);
    if (activity != ACTIVITY_NONE)
        warn_of_open_file(catalog, path, activity);
    return true;
}

const InputFile *files_add(Catalog *catalog, const char *path, const struct stat *seen,
                           Error *error) {
    const InputFile *newest = catalog->newest_file;
    const InputFile *file = seen ? catalog_add_seen_file(catalog, path, seen, error)
                                 : catalog_add_file(catalog, path, error);
    bool is_new = catalog->newest_file != newest;
    return !is_new || check_not_being_written(catalog, file, error) ? file : NULL;
}

static int folder_length(const char *path) {
    return (int)(basename(path) - path);
}

static bool find_beside(const Catalog *catalog, const char *holder, const char *name, char *path) {
    return snprintf(path, PATH_MAX, "%.*s%s", folder_length(holder), holder, name) < PATH_MAX &&
           catalog_has_path(catalog, path);
}

// `folders` are separated by colons, and ${ORIGIN} stands for the folder of `holder`.
static bool find_in_folders(const Catalog *catalog, const char *folders, const char *holder,
                            const char *name, char *path) {
    static const char origin[] = "${ORIGIN}";
    while (folders && *folders) {
        bool relative = strncmp(folders, origin, strlen(origin)) == 0;
        folders += relative ? strlen(origin) : 0;
        int length = (int)strcspn(folders, ":");
        if (length > 0 &&
            snprintf(path, PATH_MAX, "%.*s%s%.*s/%s", relative ? folder_length(holder) : 0, holder,
                     relative ? "./" : "", length, folders, name) < PATH_MAX &&
            catalog_has_path(catalog, path))
            return true;
        folders += length + (folders[length] == ':');
    }
    return false;
}

const char *files_find(Catalog *catalog, const char *holder, const char *name, const char *variable,
                       Error *error) {
    char path[PATH_MAX], real_holder[PATH_MAX];
    if (name[0] == '/' && catalog_has_path(catalog, name))
        return arena_printf(&catalog->arena, error, "%s", name);
    if (name[0] == '/') // The files may have been moved together.
        name = basename(name);
    if (find_in_folders(catalog, getenv(variable), holder, name, path) ||
        find_beside(catalog, holder, name, path) ||
        (realpath(holder, real_holder) && find_beside(catalog, real_holder, name, path)))
        return arena_printf(&catalog->arena, error, "%s", path);
    if (!catalog_has_path(catalog, name))
        return "";
    warnings_add(catalog->warnings,
                 "'%s' refers to files that are not beside it; using those of the same names in "
                 "the working directory",
                 holder);
    return arena_printf(&catalog->arena, error, "%s", name);
}

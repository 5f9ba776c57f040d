#include "io/file/input_files.h"

#include "core/hash.h"
#include "io/file/transfer.h"
#include "io/formats/hdf5/read/activity.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// One scan may leave thousands of such files, so only the first is named.
static void warn_of_open_file(Catalog *catalog, const char *path, Activity activity) {
    if (catalog->has_open_file)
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
    catalog->has_open_file = true;
}

static bool check_not_being_written(Catalog *catalog, const char *path, const struct stat *status,
                                    Error *error) {
    Activity activity;
    if (!activity_find(path, status, catalog->heeds_locks, &activity, error))
        return false;
    if (activity == ACTIVITY_CERTAIN && catalog->heeds_locks)
        return error_refuse(
            error,
            "'%s' is open for writing in another program, so it may be incomplete; close it "
            "there, or set HDF5_USE_FILE_LOCKING=FALSE to read it as it is",
            path);
    if (activity == ACTIVITY_LIKELY && catalog->heeds_locks)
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

// Repeats come close together, as with the datasets of one file. One that slips by does no harm.
static const InputFile *find_recent(const Catalog *catalog, const struct stat *status) {
    const InputFile *file = catalog->newest_file;
    for (int age = 0; file && age < 64; age++, file = file->older)
        if (file->device == status->st_dev && file->inode == status->st_ino)
            return file;
    return NULL;
}

static const InputFile *add_new_file(Catalog *catalog, const char *path, const struct stat *status,
                                     Error *error) {
    InputFile *file = arena_new(&catalog->arena, 1, sizeof *file, error);
    const char *copy = file ? arena_printf(&catalog->arena, error, "%s", path) : NULL;
    if (!copy)
        return NULL;
    *file = (InputFile){catalog->newest_file, copy,           status->st_size,
                        status->st_mtim,      status->st_dev, status->st_ino};
    uint64_t hash = hash_add(catalog->fingerprint, &file->size, sizeof file->size);
    hash = hash_add(hash, &file->modified.tv_sec, sizeof file->modified.tv_sec);
    catalog->fingerprint = hash_add(hash, &file->modified.tv_nsec, sizeof file->modified.tv_nsec);
    catalog->newest_file = file;
    return file;
}

const InputFile *catalog_add_file(Catalog *catalog, const char *path, Error *error) {
    struct stat status;
    if (stat(path, &status) != 0) {
        error_set(error, STATUS_REFUSED, "cannot open '%s': %s", path, strerror(errno));
        return NULL;
    }
    const InputFile *known = find_recent(catalog, &status);
    if (known)
        return known;
    if (!check_not_being_written(catalog, path, &status, error))
        return NULL;
    return add_new_file(catalog, path, &status, error);
}

static int folder_length(const char *path) {
    return (int)(basename(path) - path);
}

static bool find_beside(const char *holder, const char *name, char *path) {
    return snprintf(path, PATH_MAX, "%.*s%s", folder_length(holder), holder, name) < PATH_MAX &&
           access(path, F_OK) == 0;
}

// `folders` are separated by colons, and ${ORIGIN} is the holder's.
static bool find_in_folders(const char *folders, const char *holder, const char *name, char *path) {
    static const char origin[] = "${ORIGIN}";
    while (folders && *folders) {
        bool relative = strncmp(folders, origin, strlen(origin)) == 0;
        folders += relative ? strlen(origin) : 0;
        int length = (int)strcspn(folders, ":");
        if (length > 0 &&
            snprintf(path, PATH_MAX, "%.*s%s%.*s/%s", relative ? folder_length(holder) : 0, holder,
                     relative ? "./" : "", length, folders, name) < PATH_MAX &&
            access(path, F_OK) == 0)
            return true;
        folders += length + (folders[length] == ':');
    }
    return false;
}

const char *catalog_locate(Catalog *catalog, const char *holder, const char *name,
                           const char *variable, Error *error) {
    char path[PATH_MAX], real_holder[PATH_MAX];
    if (name[0] == '/' && access(name, F_OK) == 0)
        return arena_printf(&catalog->arena, error, "%s", name);
    if (name[0] == '/') // The files may have been moved together.
        name = basename(name);
    if (find_in_folders(getenv(variable), holder, name, path) || find_beside(holder, name, path) ||
        (realpath(holder, real_holder) && find_beside(real_holder, name, path)))
        return arena_printf(&catalog->arena, error, "%s", path);
    if (access(name, F_OK) != 0)
        return "";
    warnings_add(catalog->warnings,
                 "'%s' refers to files that are not beside it; using those of the same names in "
                 "the working directory",
                 holder);
    return arena_printf(&catalog->arena, error, "%s", name);
}

bool file_has_path(const InputFile *file, const char *path, Error *error) {
    struct stat status;
    return (stat(path, &status) == 0 || posix_doubt(path, error)) &&
           file->device == status.st_dev && file->inode == status.st_ino;
}

bool file_check_unchanged(const InputFile *file, int descriptor, Error *error) {
    struct stat now;
    if (file->size < 0)
        return true;
    if (descriptor < 0)
        posix_refresh_name(file->path);
    if ((descriptor >= 0 ? fstat(descriptor, &now) : stat(file->path, &now)) != 0)
        return error_fail(error, "cannot read '%s' any longer: %s", file->path, strerror(errno));
    if (now.st_size == file->size && now.st_mtim.tv_sec == file->modified.tv_sec &&
        now.st_mtim.tv_nsec == file->modified.tv_nsec)
        return true;
    return error_fail(error,
                      "the input '%s' was %s while it was being read; run again with --overwrite "
                      "once it is complete",
                      file->path, now.st_size < file->size ? "truncated" : "changed");
}

bool file_drop_cache(const InputFile *file, Error *error) {
    int descriptor = open(file->path, O_RDONLY | O_CLOEXEC);
    int code = errno;
    if (descriptor >= 0) {
        // Only clean pages are evicted. A file system that cannot sync has no others.
        (void)fdatasync(descriptor);
        code = posix_fadvise(descriptor, 0, 0, POSIX_FADV_DONTNEED);
        (void)close(descriptor);
    }
    return code == 0 ||
           error_fail(error, "cannot drop '%s' from the cache: %s; set run.cache to \"keep\"",
                      file->path, strerror(code));
}

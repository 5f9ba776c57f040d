#include "io/resume/locations.h"

#include "io/resume/partial_files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#ifndef STATX_ATTR_MOUNT_ROOT
#define STATX_ATTR_MOUNT_ROOT 0x2000 // Linux 5.8, which an older C library does not name.
#endif

static bool check_folder(const char *folder, const char *role, Error *error) {
    struct stat status;
    if (stat(folder, &status) == 0)
        return S_ISDIR(status.st_mode) ||
               error_refuse(error, "the %s folder '%s' is a file; name a folder", role, folder);
    if (errno == ENOENT)
        return error_refuse(error, "the %s folder '%s' does not exist; create it first", role,
                            folder);
    return error_refuse(error, "cannot use the %s folder '%s': %s", role, folder, strerror(errno));
}

static const char *kind_name(mode_t mode) {
    if (S_ISREG(mode))
        return "file";
    return S_ISDIR(mode) ? "folder" : "device or pipe";
}

// A link to one does not count, since it is the link that would be replaced.
static bool is_mount_point(const char *path) {
    struct statx status;
    return statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, STATX_TYPE, &status) == 0 &&
           (status.stx_attributes & STATX_ATTR_MOUNT_ROOT);
}

bool locations_check_output(const char *output, bool is_folder, Error *error) {
    if (strlen(output) >= PATH_MAX - LONGEST_SUFFIX ||
        strlen(basename(output)) > NAME_MAX - LONGEST_SUFFIX)
        return error_refuse(error, "the output's name may have %d bytes; shorten '%s'",
                            NAME_MAX - LONGEST_SUFFIX, output);
    struct stat status;
    mode_t wanted = is_folder ? S_IFDIR : S_IFREG;
    if (stat(output, &status) == 0 && (status.st_mode & S_IFMT) != wanted)
        return error_refuse(error, "the output '%s' is a %s; name a %s", output,
                            kind_name(status.st_mode), kind_name(wanted));
    if (is_folder && is_mount_point(output))
        return error_refuse(error,
                            "the output '%s' is a mount point, which cannot be replaced; name a "
                            "new folder within it",
                            output);
    if (!*basename(output))
        return error_refuse(error, "the output '%s' has no file name; name a file", output);
    return check_folder(path_folder(output).text, "output", error);
}

bool locations_resolve_scratch(const char *given, Path *folder, Error *error) {
    folder->text[0] = '\0';
    if (!given)
        return true;
    if (!check_folder(given, "scratch", error))
        return false;
    if (!realpath(given, folder->text))
        return error_refuse(error, "cannot use the scratch folder '%s': %s", given,
                            strerror(errno));
    // This leaves ample room for a scratch file's name.
    return strlen(folder->text) < PATH_MAX - 2 * NAME_MAX ||
           error_refuse(error, "the path of the scratch folder '%s' is too long", given);
}

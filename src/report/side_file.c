#include "src/report/side_file.h"

#include "core/path.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static Path temporary_name(const char *path) {
    return path_printf("%s.%ld.tmp", path, (long)getpid());
}

// Renaming a file over a link, a pipe or a device would replace it, so those are written in place.
static bool path_is_written_through(const char *path) {
    struct stat status;
    return lstat(path, &status) == 0 && !S_ISREG(status.st_mode);
}

bool side_file_is_standard_output(const char *path) {
    struct stat status, out;
    return stat(path, &status) == 0 && fstat(STDOUT_FILENO, &out) == 0 &&
           out.st_dev == status.st_dev && out.st_ino == status.st_ino;
}

// A slip such as `--report scan.h5` must not cost the scan.
static bool path_holds_other_data(const SideFileKind *kind, const char *path) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0 ||
        side_file_is_standard_output(path))
        return false;
    FILE *file = fopen(path, "rb");
    if (!file)
        return true;
    char start[16];
    size_t length = strlen(kind->signature);
    bool matches =
        fread(start, 1, length, file) == length && !memcmp(start, kind->signature, length);
    (void)fclose(file);
    return !matches;
}

static bool side_file_may_replace(const SideFileKind *kind, const char *path, Status status,
                                  Error *error) {
    if (!path_holds_other_data(kind, path))
        return true;
    error_set(error, status, "%s exists and is not a %s; give the %s another name", path,
              kind->name, kind->name);
    return false;
}

static bool side_file_blame_errno(const SideFileKind *kind, const char *path, Status status,
                                  Error *error) {
    error_set(error, status,
              "cannot write the %s '%s': %s; name a file in a folder that exists and has room",
              kind->name, path, strerror(errno));
    return false;
}

// Opening /dev/stdout afresh would empty a log that the shell has redirected it to.
static FILE *open_for_writing(const char *path) {
    if (!side_file_is_standard_output(path))
        return fopen(path, "wbe");
    int copy = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    FILE *file = copy >= 0 ? fdopen(copy, "wb") : NULL;
    if (copy >= 0 && !file)
        (void)close(copy); // Nothing was written.
    return file;
}

// This and the next two leave the cause of a failure in errno.
static bool bytes_write(const char *path, const void *bytes, size_t size) {
    FILE *file = open_for_writing(path);
    if (!file)
        return false;
    bool written = fwrite(bytes, 1, size, file) == size;
    return fclose(file) == 0 && written;
}

static bool bytes_replace(const char *path, const void *bytes, size_t size) {
    Path temporary = temporary_name(path);
    if (bytes_write(temporary.text, bytes, size) && rename(temporary.text, path) == 0)
        return true;
    int cause = errno;
    (void)unlink(temporary.text);
    errno = cause;
    return false;
}

static bool path_is_writable(const char *path) {
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (!path[0] || (exists && S_ISDIR(status.st_mode))) {
        errno = exists ? EISDIR : ENOENT;
        return false;
    }
    if (exists && path_is_written_through(path))
        return access(path, W_OK) == 0;
    Path temporary = temporary_name(path);
    return bytes_write(temporary.text, "", 0) && unlink(temporary.text) == 0;
}

bool side_file_check(const SideFileKind *kind, const char *path, Error *error) {
    return side_file_may_replace(kind, path, STATUS_REFUSED, error) &&
           (path_is_writable(path) || side_file_blame_errno(kind, path, STATUS_REFUSED, error));
}

bool side_file_write(const SideFileKind *kind, const char *path, const void *bytes, size_t size,
                     Error *error) {
    if (!side_file_may_replace(kind, path, STATUS_FAILED, error))
        return false;
    bool written = path_is_written_through(path) ? bytes_write(path, bytes, size)
                                                 : bytes_replace(path, bytes, size);
    return written || side_file_blame_errno(kind, path, STATUS_FAILED, error);
}

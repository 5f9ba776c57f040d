#include "io/file/file.h"

#include "core/box.h"
#include "io/file/cache.h"
#include "io/file/file_error.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int file_open(const char *path, int flags, Error *error) {
    if (!cache_forget_file(path, error))
        return -1;
    int file = open(path, flags | O_CLOEXEC, 0666);
    if (file < 0)
        (void)file_error_write(path, errno, error);
    return file;
}

bool file_close(int file, bool ok, const char *path, Error *error) {
    if (file < 0)
        return false;
    return (close(file) == 0 || file_error_write(path, errno, error)) && ok;
}

bool file_exists(const char *path, Error *error) {
    struct stat status;
    cache_forget_name(path);
    return lstat(path, &status) == 0 || file_error_stat(path, error) ||
           error->status != STATUS_DONE;
}

bool file_is_folder(const char *path, Error *error) {
    struct stat status;
    return stat(path, &status) == 0 ? S_ISDIR(status.st_mode) : file_error_stat(path, error);
}

int64_t file_size(const char *path, Error *error) {
    struct stat status;
    cache_forget_name(path);
    return stat(path, &status) == 0 || file_error_stat(path, error) ? status.st_size : -1;
}

bool file_resize(int file, int64_t bytes, const char *path, Error *error) {
    return TEMP_FAILURE_RETRY(ftruncate(file, bytes)) == 0 || file_error_write(path, errno, error);
}

bool file_resize_path(const char *path, int64_t bytes, Error *error) {
    int file = file_open(path, O_WRONLY | O_CREAT, error);
    return file >= 0 && file_close(file, file_resize(file, bytes, path, error), path, error);
}

bool file_sync(int file, const char *path, Error *error) {
    // EINVAL: the file system has nothing to sync, as some say of their folders.
    return TEMP_FAILURE_RETRY(fdatasync(file)) == 0 || errno == EINVAL ||
           file_error_write(path, errno, error);
}

bool file_sync_path(const char *path, Error *error) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) // A user may be allowed to write into a folder, but not to open it.
        return errno == EACCES || file_error_write(path, errno, error);
    return file_close(file, file_sync(file, path, error), path, error);
}

bool file_sync_disk(int file, const char *path, Error *error) {
    return syncfs(file) == 0 || file_error_write(path, errno, error);
}

int file_make_folders_to(const char *path, size_t known) {
    Path folder = path_printf("%s", path);
    for (char *slash = folder.text + known; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        if (mkdir(folder.text, 0777) != 0 && errno != EEXIST)
            return errno;
    }
    return 0;
}

bool file_remove(const char *path, Error *error) {
    return unlink(path) == 0 || errno == ENOENT ||
           error_fail(error, "cannot remove '%s': %s", path, strerror(errno));
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path) == 0 || errno == ENOENT ? 0 : errno;
}

bool file_remove_tree(const char *path, Error *error) {
    enum { MOST_OPEN_FOLDERS = 16 };
    int result = nftw(path, remove_entry, MOST_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    int code = result < 0 ? errno : result;
    return code == 0 || code == ENOENT ||
           error_fail(error, "cannot remove '%s': %s", path, strerror(code));
}

int file_allocate(int file, int64_t offset, int64_t bytes) {
    return TEMP_FAILURE_RETRY(fallocate(file, 0, offset, bytes)) == 0 ? 0 : errno;
}

int64_t file_unallocated(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 ? max_i64(0, status.st_size - status.st_blocks * 512) : 0;
}

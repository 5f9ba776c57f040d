#include "io/file/disk.h"

#include "core/box.h"
#include "core/memory.h"
#include "io/file/transfer.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

enum { LUSTRE_MAGIC = 0x0bd00bd0, GPFS_MAGIC = 0x47504653, ZFS_MAGIC = 0x2fc12fc1 };

// An NFS client drops a file's pages whenever it is granted a lock, which is asked for on a byte
// that nobody writes. Where there are no locks, the advice to drop them has to do.
static bool drop_cached_pages(int file, const char *path, Error *error) {
    struct flock far_byte = {
        .l_type = F_RDLCK, .l_whence = SEEK_SET, .l_start = INT64_MAX / 2, .l_len = 1};
    (void)fcntl(file, F_OFD_SETLK, &far_byte);
    int code = posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
    return code == 0 ||
           error_fail(error, "cannot drop '%s' from this node's cache: %s", path, strerror(code));
}

// Opening the file anew is not enough: while any process of a node has it open for writing, an NFS
// client takes all changes to the file for its own, and keeps the pages that it has.
bool disk_refresh(const char *path, Error *error) {
    DiskKind kind = disk_kind(path_folder(path).text);
    if (kind != DISK_NFS && kind != DISK_OTHER)
        return true;
    posix_refresh_name(path);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return errno == ENOENT || posix_fail_write(path, errno, error);
    return disk_close(file, drop_cached_pages(file, path, error), path, error);
}

int disk_open(const char *path, int flags, Error *error) {
    if (!disk_refresh(path, error))
        return -1;
    int file = open(path, flags | O_CLOEXEC, 0666);
    if (file < 0)
        (void)posix_fail_write(path, errno, error);
    return file;
}

bool disk_close(int file, bool ok, const char *path, Error *error) {
    if (file < 0)
        return false;
    return (close(file) == 0 || posix_fail_write(path, errno, error)) && ok;
}

bool disk_exists(const char *path, Error *error) {
    struct stat status;
    posix_refresh_name(path);
    return lstat(path, &status) == 0 || posix_doubt(path, error) || error->status != STATUS_DONE;
}

int64_t disk_size(const char *path, Error *error) {
    struct stat status;
    posix_refresh_name(path);
    return stat(path, &status) == 0 || posix_doubt(path, error) ? status.st_size : -1;
}

void *disk_load(int file, const char *path, size_t *size, Error *error) {
    struct stat status;
    if (fstat(file, &status) != 0) {
        error_set(error, STATUS_FAILED, "cannot read '%s': %s", path, strerror(errno));
        return NULL;
    }
    *size = (size_t)status.st_size;
    void *bytes = memory_new(*size, 1, error);
    if (bytes && posix_read(file, bytes, status.st_size, 0, path, error))
        return bytes;
    free(bytes);
    return NULL;
}

bool disk_resize(int file, int64_t bytes, const char *path, Error *error) {
    return TEMP_FAILURE_RETRY(ftruncate(file, bytes)) == 0 || posix_fail_write(path, errno, error);
}

bool disk_resize_path(const char *path, int64_t bytes, Error *error) {
    int file = disk_open(path, O_WRONLY | O_CREAT, error);
    return file >= 0 && disk_close(file, disk_resize(file, bytes, path, error), path, error);
}

bool disk_sync(int file, const char *path, Error *error) {
    // EINVAL: the file system has nothing to sync, as some say of their folders.
    return TEMP_FAILURE_RETRY(fdatasync(file)) == 0 || errno == EINVAL ||
           posix_fail_write(path, errno, error);
}

bool disk_sync_path(const char *path, Error *error) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) // A drop box may be written to but not opened.
        return errno == EACCES || posix_fail_write(path, errno, error);
    return disk_close(file, disk_sync(file, path, error), path, error);
}

bool disk_remove(const char *path, Error *error) {
    return unlink(path) == 0 || errno == ENOENT ||
           error_fail(error, "cannot remove '%s': %s", path, strerror(errno));
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path) == 0 || errno == ENOENT ? 0 : errno;
}

bool disk_remove_tree(const char *path, Error *error) {
    enum { MOST_OPEN_FOLDERS = 16 };
    int result = nftw(path, remove_entry, MOST_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    int code = result < 0 ? errno : result;
    return code == 0 || code == ENOENT ||
           error_fail(error, "cannot remove '%s': %s", path, strerror(code));
}

int disk_allocate(int file, int64_t offset, int64_t bytes) {
    return TEMP_FAILURE_RETRY(fallocate(file, 0, offset, bytes)) == 0 ? 0 : errno;
}

int64_t disk_unallocated(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 ? max_i64(0, status.st_size - status.st_blocks * 512) : 0;
}

DiskKind disk_kind(const char *path) {
    struct statfs status;
    if (statfs(path, &status) != 0)
        return DISK_OTHER;
    switch (status.f_type) {
    case TMPFS_MAGIC:
    case EXT4_SUPER_MAGIC:
    case XFS_SUPER_MAGIC:
    case OVERLAYFS_SUPER_MAGIC: return DISK_IN_PLACE;
    case BTRFS_SUPER_MAGIC:
    case F2FS_SUPER_MAGIC:
    case ZFS_MAGIC: return DISK_LOCAL;
    case LUSTRE_MAGIC:
    case GPFS_MAGIC: return DISK_PARALLEL;
    case NFS_SUPER_MAGIC: return DISK_NFS;
    default: return DISK_OTHER;
    }
}

bool disk_is_networked(const char *path) {
    DiskKind kind = disk_kind(path);
    return kind != DISK_IN_PLACE && kind != DISK_LOCAL;
}

int64_t disk_free_bytes(const char *folder) {
    struct statfs status;
    int64_t bytes = 0;
    if (statfs(folder, &status) != 0 || status.f_blocks == 0 ||
        __builtin_mul_overflow(status.f_bavail, status.f_frsize, &bytes))
        return INT64_MAX;
    return bytes;
}

bool disk_is_shared_by(const char *path, const char *other) {
    struct stat a, b;
    return stat(path, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev;
}

bool disk_lacks_locks(int code) {
    return code == ENOLCK || code == ENOSYS || code == EOPNOTSUPP || code == EINVAL;
}

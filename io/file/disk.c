#include "io/file/disk.h"

#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statfs.h>

// The numbers by which statfs() names the file systems that are not part of Linux itself.
enum { LUSTRE_MAGIC = 0x0bd00bd0, GPFS_MAGIC = 0x47504653, ZFS_MAGIC = 0x2fc12fc1 };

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

bool disk_suits_direct_io(int descriptor) {
    struct statfs status;
    return fstatfs(descriptor, &status) == 0 &&
           (status.f_type == EXT4_SUPER_MAGIC || status.f_type == XFS_SUPER_MAGIC);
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

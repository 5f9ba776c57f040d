#include "io/file/disk.h"

#include "core/hash.h"
#include "core/portable.h"

#include <linux/magic.h>
#include <string.h>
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

// DISK_OTHER is not remembered, as it is also the answer for a folder that is yet to be made.
DiskKind disk_kind_of_folder(const char *folder) {
    static _Thread_local struct {
        uint64_t name_hash;
        DiskKind kind;
    } known[8];
    static _Thread_local unsigned answers;
    uint64_t name_hash = hash_add(HASH_START, folder, strlen(folder));
    for (int i = 0; i < COUNT_OF(known); i++)
        if (known[i].name_hash == name_hash)
            return known[i].kind;
    DiskKind kind = disk_kind(folder);
    if (kind != DISK_OTHER) {
        unsigned oldest = answers++ % COUNT_OF(known);
        known[oldest].name_hash = name_hash;
        known[oldest].kind = kind;
    }
    return kind;
}

bool disk_is_networked(const char *path) {
    return disk_kind_is_networked(disk_kind(path));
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

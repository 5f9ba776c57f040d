// Tells what kind of file system a path is on, and how much room it has. Writers choose from this
// how to write, and whether to trust locks and caches. Any thread may call these.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    DISK_IN_PLACE, // Local, and an allocated block stays allocated, so it is safe to map.
    DISK_LOCAL,    // Local, but any write may need new room, as on Btrfs and ZFS.
    DISK_PARALLEL, // Lustre or GPFS, which keep the caches of all nodes right by themselves.
    DISK_NFS,
    DISK_OTHER // Any other network file system, and whatever is not recognised.
} DiskKind;

DiskKind disk_kind(const char *path);

// The same for a folder that is asked about again and again, as before each call on a file in it.
// Each thread remembers its last answers, since on a network disk every question goes to a server.
DiskKind disk_kind_of_folder(const char *folder);

static inline bool disk_kind_is_networked(DiskKind kind) {
    return kind != DISK_IN_PLACE && kind != DISK_LOCAL;
}

// Whether other nodes may be using the same files.
bool disk_is_networked(const char *path);

// Whether an open file is on ext4 or XFS. Other file systems may take O_DIRECT too, but tmpfs gains
// nothing by it, and on the rest it is untried.
bool disk_suits_direct_io(int descriptor);

// INT64_MAX where the file system does not say.
int64_t disk_free_bytes(const char *folder);

// Whether both paths exist, and are on one file system.
bool disk_is_shared_by(const char *path, const char *other);

// Files and file systems, as the writer needs them. Any thread may call these.
#pragma once

#include "core/error.h"
#include "core/path.h"

#include <stddef.h>
#include <stdint.h>

typedef enum {
    DISK_IN_PLACE, // Local, and an allocated block stays allocated: safe to map.
    DISK_LOCAL,    // Local, but a write may need new room, as on Btrfs and ZFS.
    DISK_PARALLEL, // Lustre or GPFS, which keep the caches of all nodes right by themselves.
    DISK_NFS,
    DISK_OTHER // Any other network file system, and whatever is not recognised.
} DiskKind;

// Makes this node forget what it has cached of a file, so that it next sees what other nodes have
// synced. This node's own writes must be synced first. An absent file is no failure.
bool disk_refresh(const char *path, Error *error);

// Opens a file after disk_refresh(), since any piece may last have been written by another node.
// Gives -1 on failure.
int disk_open(const char *path, int flags, Error *error);
// Closes a file that may be -1. It keeps an earlier error, and returns false after one.
bool disk_close(int file, bool ok, const char *path, Error *error);

// A link counts, even a broken one. So does a failure, which sets the error, so that nothing is
// replaced in doubt.
bool disk_exists(const char *path, Error *error);
// -1 where there is no such file, and on a failure, which only `error` tells from that.
int64_t disk_size(const char *path, Error *error);
// All of an open file, for free().
void *disk_load(int file, const char *path, size_t *size, Error *error);

bool disk_resize(int file, int64_t bytes, const char *path, Error *error);
// Creates the file if need be.
bool disk_resize_path(const char *path, int64_t bytes, Error *error);
bool disk_sync(int file, const char *path, Error *error);
// For a file or a folder.
bool disk_sync_path(const char *path, Error *error);
// A file that is not there is no failure.
bool disk_remove(const char *path, Error *error);
// The same for a folder and all that it holds. Links are removed, and never followed.
bool disk_remove_tree(const char *path, Error *error);

// Gives 0 or an errno.
int disk_allocate(int file, int64_t offset, int64_t bytes);
// Bytes of a sparse file that have no room on the disk yet.
int64_t disk_unallocated(const char *path);

DiskKind disk_kind(const char *path);
// Whether other nodes may be using the same files.
bool disk_is_networked(const char *path);
// INT64_MAX where the file system does not say.
int64_t disk_free_bytes(const char *folder);
bool disk_is_shared_by(const char *path, const char *other);
// Whether a failed lock call means that the file system has no locks.
bool disk_lacks_locks(int code);

// Opens, sizes, syncs and removes the files that volproc writes. Each call turns a failure into a
// message that names the file, and allows for another node having changed the file (see cache.h).
// Writers and io/resume call these, from any thread. Beside an open file, `path` is for the
// message.
#pragma once

#include "core/error.h"
#include "core/path.h"

#include <stdint.h>

// Takes the flags of open(), and gives -1 on failure.
int file_open(const char *path, int flags, Error *error);

// Closes a file after work on it that succeeded if `ok`. It is true only if the file was open, and
// both the work and the closing succeeded, so a function can end with `return file_close(...)`.
bool file_close(int file, bool ok, const char *path, Error *error);

// A link counts, even a broken one. After a failure, which sets the error, it is true too, so that
// nothing is replaced in doubt.
bool file_exists(const char *path, Error *error);

// It follows links. If the system cannot tell, it is false and sets the error.
bool file_is_folder(const char *path, Error *error);

// Gives -1 where there is no such file. It also does so after a failure, but then sets the error.
int64_t file_size(const char *path, Error *error);

bool file_resize(int file, int64_t bytes, const char *path, Error *error);
// Creates the file if need be.
bool file_resize_path(const char *path, int64_t bytes, Error *error);

bool file_sync(int file, const char *path, Error *error);
// Also takes a folder, whose names it makes durable.
bool file_sync_path(const char *path, Error *error);

// Syncs every file and folder on the file system that holds an open one.
bool file_sync_disk(int file, const char *path, Error *error);

// Makes each missing folder on the way to `path` whose name ends after the first `known` bytes of
// it. Gives 0 or an errno.
int file_make_folders_to(const char *path, size_t known);

// A file that is not there is no failure.
bool file_remove(const char *path, Error *error);
// The same for a folder and all that it holds. Links are removed, and never followed.
bool file_remove_tree(const char *path, Error *error);

// Reserves room on the disk for a range, and extends the file over it. Gives 0 or an errno.
int file_allocate(int file, int64_t offset, int64_t bytes);
// How many bytes of a sparse file have no room on the disk yet.
int64_t file_unallocated(const char *path);

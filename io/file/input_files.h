// One of the files behind an input, as it was when the input was opened. Readers keep these to
// notice a file that changes under them, and to tell whether an output would replace an input.
// Any thread may call these functions.
#pragma once

#include "core/error.h"

#include <stdint.h>
#include <sys/stat.h>
#include <time.h>

// The size of a file that is allowed to change while it is open, as a scratch file is.
enum { SIZE_UNWATCHED = -1 };

typedef struct InputFile {
    const struct InputFile *older; // The file that the same reader found before this one.
    const char *path;
    int64_t size;
    struct timespec modified;
    dev_t device;
    ino_t inode;
    bool is_regular; // It is not a folder, a pipe or a device.
} InputFile;

// The path is not copied.
InputFile input_file_describe(const char *path, const struct stat *status);

// Whether `path` names this file. A failure to find out sets the error.
bool file_has_path(const InputFile *file, const char *path, Error *error);

// Returns a descriptor for reading, or -1.
int file_open_to_read(const InputFile *file, Error *error);

// Fails if the file's size or time of modification has changed. It looks at the descriptor, or at
// the path if the descriptor is negative.
bool file_check_unchanged(const InputFile *file, int descriptor, Error *error);

// The same for two looks at one file. The message takes its path from the later.
bool file_check_same(const InputFile *earlier, const InputFile *later, Error *error);

// Says that a file was "changed", "truncated", "replaced" or "removed" while it was being read.
// Always false.
bool file_fail_changed(const char *path, const char *how, Error *error);

// If that is the error, adds --overwrite to its remedy. It is for a run that lacks the option, and
// whose pieces will be in the way of the next.
void file_advise_overwrite(Error *error);

// Evicts the file from this node's page cache.
bool file_drop_cache(const InputFile *file, Error *error);

// Moves bytes straight between memory and a local disk, with O_DIRECT. That spares the cores the
// work of filling, copying and writing back pages of the cache. The main thread asks whether a file
// suits, and tasks then read or write it.
//
// Any range of the file and any address will do. Whatever the disk cannot take as it lies goes
// through a small aligned buffer, the bounce buffer. Whatever the system refuses or fails goes
// through the cache instead (see transfer.h), which either works or names the cause.
#pragma once

#include "core/error.h"

#include <stdint.h>

// Each run that bypasses the cache costs a wait for the disk. The cache does better with runs
// shorter than this, since it reads ahead and merges writes.
enum { LEAST_UNCACHED_RUN_BYTES = 256 << 10 };

// What O_DIRECT demands of one file. All is zero for a file that has to go through the cache.
typedef struct {
    int64_t address; // Addresses in memory must be multiples of this,
    int64_t sector;  // and offsets and lengths of this.
    int64_t page;    // The unit in which the file is cached. It is a multiple of both.
} DiskAlignment;

DiskAlignment uncached_alignment(int descriptor);

// Whether most of a range is missing from the page cache. It is a guess from a few pages.
bool uncached_is_cold(int descriptor, int64_t offset, int64_t bytes);

// An ordinary descriptor, with what is needed to bypass the cache.
typedef struct {
    int descriptor;
    DiskAlignment alignment;
    const char *path; // For messages.
} UncachedFile;

// Fails if the file ends first.
bool uncached_read(const UncachedFile *file, char *data, int64_t bytes, int64_t offset,
                   Error *error);

// Only whole pages bypass the cache. A page that the range shares with its neighbours is merged in
// the cache, so other threads and ranks may write their parts of it at the same time. Nobody may
// write to the file through a mapping meanwhile: a fault reads in the pages around it too, and the
// kernel could write those back over newer bytes.
bool uncached_write(const UncachedFile *file, const char *data, int64_t bytes, int64_t offset,
                    Error *error);

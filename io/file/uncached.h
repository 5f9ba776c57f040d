// Moves bytes straight between memory and a local disk, with O_DIRECT. That spares the cores the
// work of filling, copying and writing back pages of the cache. The main thread asks whether a file
// suits, and each task then opens an UncachedFile of its own.
//
// Any range of the file and any address will do. Whatever the disk cannot take as it lies goes
// through a small aligned buffer, the bounce buffer. Whatever the system refuses or fails goes
// through the cache instead (see transfer.h), which either works or names the cause.
#pragma once

#include "core/error.h"

#include <stdint.h>

// What O_DIRECT demands of one file. All is zero for a file that has to go through the cache.
typedef struct {
    int64_t address; // Addresses in memory must be multiples of this,
    int64_t sector;  // and offsets and lengths of this.
    int64_t page;    // The unit in which the file is cached. It is a multiple of both.
} DiskAlignment;

DiskAlignment uncached_alignment(int descriptor);

// Whether most of a range is missing from the page cache. It is a guess from a few pages.
bool uncached_is_cold(int descriptor, int64_t offset, int64_t bytes);

typedef struct {
    int cached; // The caller's descriptor.
    int direct; // The same file with O_DIRECT, or negative once the system has refused that.
    DiskAlignment alignment;
    const char *path; // For messages.
    char *bounce;     // NULL until it is needed.
} UncachedFile;

// `access` is O_RDONLY or O_WRONLY. The descriptor stays the caller's, and must stay open.
UncachedFile uncached_open(int descriptor, int access, DiskAlignment alignment, const char *path);
void uncached_close(UncachedFile *file);

// Fails if the file ends first.
bool uncached_read(UncachedFile *file, char *data, int64_t bytes, int64_t offset, Error *error);

// Only whole pages bypass the cache. A page that the range shares with its neighbours is merged in
// the cache, so other threads and ranks may write their parts of it at the same time. Nobody may
// write to the file through a mapping meanwhile: a fault reads in the pages around it too, and the
// kernel could write those back over newer bytes.
bool uncached_write(UncachedFile *file, const char *data, int64_t bytes, int64_t offset,
                    Error *error);

// What a file holds, for people to read and to choose from. `volproc info` asks for a listing, and
// the file's format fills it in. It is for the main thread, and is not collective.
#pragma once

#include "core/memory.h"
#include "core/text.h"
#include "io/array/read_context.h"

typedef struct {
    const char *name;
    const char *link; // Where a soft or external link points; otherwise NULL.
    bool is_dataset;  // If not, it is a link to a group or to nothing, and the rest is unset.
    bool is_broken, is_external;
    bool holds_voxels; // It has a type and a shape that can be read, and is not empty.
    bool is_auxiliary; // A dimension scale, or one of MATLAB's own.
    int rank;
    uint64_t identity; // Equal for two names of one dataset.
    const char *shape, *type;
    const char *storage; // "contiguous", "virtual", "chunks 1 x 512 x 512"...
    const char *filters; // "shuffle, gzip", or empty.
    int64_t bytes;
    int64_t stored_bytes; // Negative where they lie in other files.
    // Zero and NULL where the format does not know them. An absent chunk has the fill value.
    int64_t chunk_count, absent_chunks;
    const char *shards; // The shape of a file that holds several chunks.
} ListedDataset;

// Starts zeroed. The entries are in natural order, and their strings live in the arena.
typedef struct Listing {
    ListedDataset *entry;
    size_t count, capacity;
    const char *format; // As output.format names it. A format may set a variant, like "ome-zarr".
    const char *chosen; // What a job that names no dataset reads; NULL if it would be refused.
    Arena arena;
} Listing;

// Free the listing whether this succeeds or not.
bool listing_read(ReadContext *context, const char *path, Listing *listing, Error *error);
void listing_free(Listing *listing);

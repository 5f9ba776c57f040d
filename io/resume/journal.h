// The bytes of a journal: what one rank has safely stored of one array. docs/outputs.md has the
// format. Nothing here touches a file.
#pragma once

#include "core/dataset.h"
#include "core/error.h"

#include <stddef.h>

// What a journal must belong to, and stay within.
typedef struct {
    uint64_t identity; // Of the run, the array, its layout and the rank.
    int64_t rank;
    Box whole;
    int64_t chunk_count;
} JournalKey;

// Where an encoded chunk lies.
typedef struct {
    int64_t number; // In C order.
    int64_t home;   // 0 for NAME.partial, else one more than the rank whose spool holds it.
    int64_t offset, bytes;
} ChunkPlace;

// What journals hold. Starts zeroed.
typedef struct {
    Box *boxes;
    size_t box_count, box_capacity;
    int64_t voxels;
    Losses losses;
    ChunkPlace *chunks;
    size_t chunk_count, chunk_capacity;
} Journalled;

typedef struct {
    size_t size;
    unsigned char bytes[128];
} Record;

Record journal_header(const JournalKey *key);
Record journal_box(const JournalKey *key, const Box *box, const Losses *losses);
Record journal_chunk(const JournalKey *key, const ChunkPlace *place);

// Adds the records up to the first that is torn or impossible, and gives the size of those. A
// journal with any other header holds none: a header may be torn too, so only the state tells the
// format.
bool journal_parse(const JournalKey *key, const void *bytes, size_t size, Journalled *progress,
                   size_t *valid, Error *error);

// Joins boxes that together form a box.
void journalled_coalesce(Journalled *progress);

// Leaves it zeroed.
void journalled_free(Journalled *progress);

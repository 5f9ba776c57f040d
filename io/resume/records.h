// The bytes of a journal: a header, then one checksummed record for each box or chunk that a rank
// has safely stored. journal.c calls these to encode and parse them. Nothing here touches a file,
// so any thread may call them, and a fuzzer does.
#pragma once

#include "core/dataset.h"
#include "core/error.h"

#include <stddef.h>

// What a journal must belong to, and the limits that its records must stay within.
typedef struct {
    uint64_t identity; // A hash of the run, the array, its layout and the rank.
    int64_t rank;
    Box whole;
    int64_t chunk_count;
} JournalKey;

// Where an encoded chunk is stored.
typedef struct {
    int64_t number; // Chunks are numbered in C order.
    int64_t home;   // The file that holds it: 0 for NAME.partial, or RANK + 1 for a rank's spool.
    int64_t offset, bytes;
} ChunkPlace;

// The work that journals say is safely stored. It starts zeroed.
typedef struct {
    Box *boxes;
    size_t box_count, box_capacity;
    int64_t voxels; // The sum over the boxes, as the losses are.
    Losses losses;
    ChunkPlace *chunks;
    size_t chunk_count, chunk_capacity;
    size_t journal_bytes; // The size of the journals, including what was torn or foreign.
} StoredWork;

typedef struct {
    size_t size;
    unsigned char bytes[128];
} JournalRecord;

JournalRecord records_header(const JournalKey *key);
JournalRecord records_box(const JournalKey *key, const Box *box, const Losses *losses);
JournalRecord records_chunk(const JournalKey *key, const ChunkPlace *place);

// Adds a journal's records to `work`, up to the first that is torn or impossible, and sets `valid`
// to the bytes up to there. A journal whose header differs from the key's counts as empty. That is
// no error, since a crash can tear a header too; it is the state that tells of a newer format.
bool records_parse(const JournalKey *key, const void *bytes, size_t size, StoredWork *work,
                   size_t *valid, Error *error);

// Joins boxes that together form a box.
void stored_work_coalesce(StoredWork *work);

// The offset at which the last stored chunk in a file ends, for each ChunkPlace.home of a partial
// output that has had `ranks` ranks. The caller frees these ranks + 1 numbers.
int64_t *stored_work_ends(const StoredWork *work, int64_t ranks, Error *error);
// Moves such ends on, to cover more work.
void stored_work_extend_ends(const StoredWork *work, int64_t *ends);

// Leaves it zeroed.
void stored_work_free(StoredWork *work);

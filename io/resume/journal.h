// Journals say which parts of an array are safely on disk, so that a later run can skip them. Each
// rank keeps one journal for each array. The writer appends to it during a run, and rank 0 reads
// all of an array's journals back when a run starts. No call here is collective.
//
// A journal must never claim more than the disk holds. Records therefore wait in memory, and about
// once a second a thread first syncs the array's bytes and only then appends the records.
#pragma once

#include "io/resume/records.h"
#include "io/resume/state.h"

// An array of a partial output, as its journals know it.
typedef struct {
    const char *output; // The output's final name.
    const State *state;
    int number;          // See partial_files.h.
    uint64_t layout;     // A hash that tells one shape, type and storage from another.
    uint64_t token;      // Of a scratch array only: see token.h.
    Box whole;           // All of its voxels.
    int64_t chunk_count; // 0 if no chunks are recorded.
} JournalledArray;

// These two are for rank 0, while no rank appends.

// Adds what all ranks' journals of the array hold to `work`. It also cuts off their torn tails and
// creates those that are missing, so it must come before any rank's journal_open().
bool journal_read_all(const JournalledArray *array, StoredWork *work, Error *error);

// Empties and syncs all ranks' journals of the array, before the array is begun again.
bool journal_clear_all(const JournalledArray *array, Error *error);

// One rank's journal, open for appending. After one failure it takes nothing more, because a later
// sync may succeed although the bytes are lost.
typedef struct Journal Journal;

// How to make all that this rank has written of the array durable. Calls never overlap.
typedef struct {
    bool (*call)(const void *context, Error *error);
    const void *context;
    // Whether the journal's own thread may call it. Under MPI-IO only all ranks together can sync,
    // and records then wait for journal_flush().
    bool in_background;
} ArraySync;

// Seconds between two syncs in the background.
double journal_period(void);

// The output's name and the context of `sync` must outlive the journal.
Journal *journal_open(const JournalledArray *array, int64_t rank, ArraySync sync, Error *error);

// Drops the records that still wait. Accepts NULL.
void journal_close(Journal *journal);

// Each records bytes that have been written, but perhaps not synced. Boxes come from the main
// thread, and chunks from any. Both also return a failure that the background thread has met.
bool journal_add_box(Journal *journal, const Box *box, const Losses *losses, Error *error);
bool journal_add_chunk(Journal *journal, const ChunkPlace *place, Error *error);

// Syncs the array, then appends and syncs all records that wait.
bool journal_flush(Journal *journal, Error *error);

// Stops the background thread and syncs the array without appending. This is enough for an output
// that is about to get its name, and it saves a short run from syncing a journal at all.
bool journal_sync_array(Journal *journal, Error *error);

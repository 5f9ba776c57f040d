// Keeps one rank's journal. Records wait in memory; about once a second a thread syncs the array's
// file and only then appends them. After one failure nothing more is journalled: a later sync may
// succeed although the bytes are lost.
#pragma once

#include "io/array/write/array.h"

typedef struct Recorder Recorder;

// Seconds between two syncs.
double recorder_period(void);

// The array's file must stay open until the recorder is closed. For a collective write no thread is
// started, since only all ranks together can sync it.
Recorder *recorder_open(const Array *array, Error *error);
// Drops what is not yet journalled. Accepts NULL.
void recorder_close(Recorder *recorder);

// For bytes that have been written. Any thread may call them.
bool recorder_add_box(Recorder *recorder, const Box *box, const Losses *losses, Error *error);
bool recorder_add_chunk(Recorder *recorder, const ChunkPlace *place, Error *error);

// Journals all that waits.
bool recorder_flush(Recorder *recorder, Error *error);

// Syncs the file without journalling, for a commit that will need no journal.
bool recorder_sync(Recorder *recorder, Error *error);

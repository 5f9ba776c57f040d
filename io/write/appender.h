// Encodes the chunks of blocks on the pool, and appends each to the array's file as it is ready.
#pragma once

#include "core/view.h"
#include "io/write/recorder.h"

#include <stdatomic.h>

// Starts zeroed.
typedef struct {
    const Array *array;
    atomic_llong *end; // Of the file: `own_end`, or in memory that the ranks share.
    atomic_llong own_end;
    MPI_Win shared;
} Appender;

// Both are collective. Where ranks share the file, the first one's `end` counts, once they have
// next agreed on something.
void appender_open(Appender *appender, const Array *array, int64_t end);
void appender_close(Appender *appender);

bool appender_start(const Appender *appender, Recorder *recorder, const View *block,
                    TaskGroup *group, Error *error);

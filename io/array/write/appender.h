// Encodes the chunks of blocks on the pool, and appends each to the array's file as it is ready.
#pragma once

#include "core/view.h"
#include "io/array/write/array.h"

#include <stdatomic.h>

// Starts zeroed.
typedef struct {
    const Array *array;
    atomic_llong *end; // Of the file: `own_end`, or in memory that the ranks share.
    atomic_llong own_end;
} Appender;

// Collective. `end` is where the next chunk goes. Ranks that share the file use rank 0's.
bool appender_open(Appender *appender, const Array *array, int64_t end, Error *error);
// Accepts an appender that is not open.
void appender_close(Appender *appender);

bool appender_start(const Appender *appender, Journal *journal, const View *block, TaskGroup *group,
                    Error *error);

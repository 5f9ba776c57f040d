// Reads back what all ranks' journals say of an array. For the first rank, while no rank records.
#pragma once

#include "io/array/write/array.h"

// Starts zeroed.
typedef struct {
    Journalled progress;
    int64_t *ends;      // By a chunk's home: where the last journalled chunk there ends.
    size_t found_bytes; // Of the journals, valid or not.
} Replay;

// Cuts off torn tails, and creates the journals that are missing.
bool replay_read(Replay *replay, const Array *array, Error *error);

// Whether the files still hold all that the journals vouch for.
bool replay_is_backed(const Replay *replay, const Array *array, Error *error);

// Empties the journals for good, and the replay with them.
bool replay_forget(Replay *replay, const Array *array, Error *error);

void replay_free(Replay *replay);

// Checks that an array will fit its disk, so that a run is refused at its start and does not fail
// hours later. Rank 0 calls it on the main thread, as it prepares the array.
#pragma once

#include "io/array/write/partial_array.h"

// `work` is what is stored already. A compressed array that might not fit gets only a warning.
bool room_check(const PartialArray *array, const StoredWork *work, Error *error);

// Checks that an array will fit its disk, so that a run is refused at its start and does not fail
// hours later. Rank 0 calls it on the main thread, as it prepares the array.
#pragma once

#include "io/array/write/partial_array.h"

// `needed` is what the array and its siblings still take, if they do not compress. What is
// compressed and might not fit gets only a warning.
bool room_check(const PartialArray *array, int64_t needed, Error *error);

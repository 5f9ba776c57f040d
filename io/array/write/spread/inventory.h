// Compares the files of a spread array (grid.h) with what its journals say is stored, for a run
// that may continue it, and again at the commit. A reader takes an absent chunk for zeros, so a
// file that a clean-up of the disk has removed must not go unnoticed. Rank 0 calls this on the main
// thread.
#pragma once

#include "io/array/write/partial_array.h"

// Says whether every file is still there. It also cuts shards and spools back to their journalled
// chunks, and removes those that have none. The boxes and chunks of `work` are rearranged.
bool inventory_take(const PartialArray *array, StoredWork *work, bool *is_intact, Error *error);

// Once all ranks' journals are flushed, fails if a file that should be there is not. The array need
// not be open.
bool inventory_confirm(const PartialArray *array, Error *error);

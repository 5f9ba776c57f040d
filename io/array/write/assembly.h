// Turns appended chunks into an HDF5 file: gathers any spools into NAME.partial, puts the head in
// front and builds the chunk index. It changes nothing that the journals vouch for, so after a kill
// it is simply done again.
#pragma once

#include "io/array/write/array.h"

// Collective, once all ranks have journalled every chunk. Leaves the file synced, and adds the
// bytes that this rank copied.
bool assembly_run(const Array *array, const char *dataset, int64_t *copied, Error *error);

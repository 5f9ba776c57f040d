// Turns an output's appended chunks into its finished file. It copies any spools into the file,
// puts the head in front, and has the format add the index. None of that changes a byte that the
// journals describe, so after a kill it is simply done again. A commit calls it on the main thread.
#pragma once

#include "io/array/write/partial_array.h"

// What finishing an output's arrays has done on this rank. Starts zeroed.
typedef struct {
    int64_t copied_bytes;
    bool is_rebuilt; // On rank 0: see FormatWriting.rebuild.
} AssemblyResult;

// Collective, once all ranks have journalled every chunk of every array. Leaves the file synced.
bool assembly_run(const PartialArray *array, AssemblyResult *result, Error *error);

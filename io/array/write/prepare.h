// Gets a file ready before any rank writes to it. If earlier runs stored part of it and its pieces
// still hold that, it is continued. Otherwise the format creates it anew. These calls are for rank
// 0's main thread.
#pragma once

#include "io/array/write/partial_array.h"
#include "io/resume/claim.h"

// For an output that is one file. Fills in a setup for each of its arrays, of which `first` is the
// first. Their journals then list just what need not be written again.
bool prepare_file(const PartialArray *first, Claim *claim, ArraySetup *setups, Error *error);

// Fills in a scratch array's setup, and leaves in `work` what need not be written again. The caller
// frees `work` after a failure too.
bool prepare_scratch(PartialArray *array, StoredWork *work, Error *error);

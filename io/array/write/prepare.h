// Gets an array's files ready before any rank writes to them. If earlier runs stored part of the
// array and its files still hold that, it is continued. Otherwise the format creates it anew.
// Opening a writer calls this on rank 0's main thread.
#pragma once

#include "io/array/write/partial_array.h"
#include "io/resume/claim.h"

// Fills in the array's setup, and leaves in `work` what need not be written again. The caller frees
// `work` after a failure too.
bool prepare_array(PartialArray *array, Claim *claim, StoredWork *work, Error *error);

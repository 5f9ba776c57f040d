// An output that is a folder gets its metadata when it is opened, before any percentiles are found.
// This writes that again, so that it has the ranges of the job's rescale steps. src/execute calls
// it on the main thread, just before the commit.
#pragma once

#include "io/array/output_spec.h"
#include "parallel/ranks.h"

// Collective, while the output's writer is open. It does nothing for other outputs.
bool folder_record_ranges(const OutputSpec *spec, const Ranks *ranks, Error *error);

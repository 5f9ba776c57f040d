// Lets every command print without checking each call, and still fail with the true cause when
// standard output is full or closed. main() calls both functions, on the main thread.
#pragma once

#include "core/error.h"

// Call this before anything is opened or printed.
bool standard_output_start(Error *error);

// Flushes standard output, and fails if any write to it has failed since the start.
bool standard_output_finish(Error *error);

// Reads the raw format: bare voxels in C order. Such a file says nothing of itself, so whoever
// opens it states the shape and the type. It is for the main thread.
#pragma once

#include "io/array/format_reading.h"

// For a user's file, which must have exactly the size that the job's keys call for.
extern const FormatReading raw_reading;

// For a scratch file, which is longer than its voxels and which its writer still has open.
extern const FormatReading scratch_reading;

// Finds out whether another program is still writing an input, which would then be read short or
// with zeros. Probing asks once for each file behind an input, on the main thread.
#pragma once

#include "io/file/input_files.h"

typedef enum {
    ACTIVITY_NONE,
    ACTIVITY_CERTAIN,
    // The other three are files that HDF5 has marked as open for writing.
    ACTIVITY_ABANDONED, // No program has it open, so its writer died.
    ACTIVITY_LIKELY,    // We cannot see who has it open, but it changed a moment ago.
    ACTIVITY_UNKNOWN,   // We cannot see who has it open, and it has not changed for a while.
} Activity;

// For this many seconds after its last change, a marked file's writer counts as likely to be alive.
enum { ACTIVITY_QUIET_SECONDS = 60 };

// Without `heeds_locks`, the file's lock is not tried.
bool activity_find(const InputFile *file, bool heeds_locks, Activity *activity, Error *error);

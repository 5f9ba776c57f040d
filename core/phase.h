// The phases into which a run's time and bytes are divided. Their names are fields of the report.
#pragma once

typedef enum {
    PHASE_STARTUP,
    PHASE_ALLOCATE,
    PHASE_ZERO, // Clearing new buffers of the back end.
    PHASE_READ,
    PHASE_UPLOAD,
    PHASE_KERNEL,
    PHASE_DOWNLOAD,
    PHASE_WRITE,
    PHASE_COMMIT, // Finishing, syncing and renaming files.
    PHASE_COUNT
} Phase;

static inline const char *phase_name(Phase phase) {
    static const char *const names[PHASE_COUNT] = {
        "startup", "allocate", "zero", "read", "upload", "kernel", "download", "write", "commit"};
    return names[phase];
}

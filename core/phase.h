// The phases that a run is timed in.
#pragma once

typedef enum {
    PHASE_STARTUP,
    PHASE_ALLOCATE,
    PHASE_ZERO,
    PHASE_READ,
    PHASE_UPLOAD,
    PHASE_KERNEL,
    PHASE_DOWNLOAD,
    PHASE_WRITE,
    PHASE_COMMIT,
    PHASE_COUNT
} Phase;

static inline const char *phase_name(Phase phase) {
    static const char *const names[PHASE_COUNT] = {
        "startup", "allocate", "zero", "read", "upload", "kernel", "download", "write", "commit"};
    return names[phase];
}

// The phases into which a run's time and bytes are divided. Their names are fields of the report.
#pragma once

typedef enum {
    PHASE_STARTUP,
    PHASE_ALLOCATE,
    PHASE_ZERO, // Clearing new buffers of the back end.
    PHASE_READ,
    PHASE_UPLOAD,
    PHASE_DECODE, // On a device, with the upload of the stored bytes. Cores decode as they read.
    PHASE_KERNEL,
    PHASE_ENCODE, // On a device, with the download of the result. Cores encode as they write.
    PHASE_DOWNLOAD,
    PHASE_WRITE,
    PHASE_COMMIT, // Finishing, syncing and renaming files.
    PHASE_COUNT
} Phase;

static inline const char *phase_name(Phase phase) {
    static const char *const names[PHASE_COUNT] = {"startup",  "allocate", "zero",   "read",
                                                   "upload",   "decode",   "kernel", "encode",
                                                   "download", "write",    "commit"};
    return names[phase];
}

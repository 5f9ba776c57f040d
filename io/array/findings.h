// What the first rank found in the files that it opened to plan, which it passes on so that the
// other ranks need not open them too. Many ranks that each open thousands of files would swamp a
// parallel file system.
//
// All ranks probe the same files in the same order, so they take the findings in the order in which
// they were added. A rank that gets none for a file opens it after all. It is for the main thread.
#pragma once

#include "parallel/message.h"

// Starts zeroed, apart from `ranks`.
typedef struct Findings {
    const Ranks *ranks;
    Message entries;
    size_t taken; // The bytes of `entries` that this rank is past.
    bool are_sent;
    Error failure; // Of sending them.
} Findings;

// These two accept NULL, for a rank that opens its inputs alone. `kind` says what was found out.

// Does nothing except on the first rank. The bytes may hold no pointer that a taker would follow.
void findings_add(Findings *findings, const char *kind, const char *path, const void *bytes,
                  size_t size);

// The bytes of the next finding, which are not aligned, if it has this kind and path. Otherwise
// NULL, as always on the first rank. The first call waits until that rank has opened all its
// inputs, so inputs that need no findings are still opened by all ranks at once.
const void *findings_take(Findings *findings, const char *kind, const char *path, size_t *size);

// Collective. Every rank calls it once it has opened its inputs, or has failed to.
bool findings_finish(Findings *findings, Error *error);

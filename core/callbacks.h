// How volproc reaches the program that it runs in. Nothing outside src/cli prints, catches signals
// or ends the process. It calls these functions, which the program gives to context_start().
#pragma once

#include "core/error.h"

typedef struct {
    void *user; // The first argument of every callback.

    // Ends the whole job, on all ranks, and must not return. It is called when the ranks cannot
    // fail together: after a failed MPI call, on the main thread, or when the main thread is
    // stuck in MPI-IO, on a watchdog's thread, where MPI may not be called.
    void (*fatal)(void *user, const Error *error);
} Callbacks;

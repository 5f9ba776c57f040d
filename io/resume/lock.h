// Keeps a second run away from an output. Every rank holds a shared lock on the state, and a new
// run needs it alone for a moment, so one surviving rank of a killed run is enough to keep it out.
//
// A network file system may grant a lock that only one node knows of, as BeeGFS does by default and
// Lustre with `localflock`. There, and where there are no locks at all, the holder also keeps
// touching the state, and a new run watches for that heartbeat before it takes over.
#pragma once

#include "core/periodic.h"

typedef struct {
    int file; // The state, or -1.
    PeriodicThread heartbeat;
} Lock;

// For the first rank. Creates an empty state if there is none.
bool lock_take(Lock *lock, const char *output, Error *error);

// For the other ranks, once the first has the lock.
bool lock_join(Lock *lock, const char *output, Error *error);

// False once somebody has removed the state, after which another run may have made its own.
bool lock_is_held(const Lock *lock, const char *output, Error *error);

// Accepts a lock that is not held.
void lock_release(Lock *lock);

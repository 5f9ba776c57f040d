// The lock keeps a second run away from an output. claim.c calls these on the main thread.
//
// Every rank holds a shared lock on the state file. A new run must first get an exclusive lock, so
// one surviving rank of a killed run is enough to keep it out.
//
// A network file system may grant a lock that only one node knows of, as BeeGFS does by default and
// Lustre with `localflock`. There, and where there are no locks at all, a thread of the holder also
// keeps touching the state, and a new run watches for that heartbeat before it takes over.
#pragma once

#include "core/periodic.h"

typedef struct {
    int file; // The open state file, or -1 if the lock is not held.
    PeriodicThread heartbeat;
} Lock;

// For rank 0. Creates an empty state if there is none.
bool lock_take(Lock *lock, const char *output, Error *error);

// For the other ranks, once rank 0 has the lock.
bool lock_join(Lock *lock, const char *output, Error *error);

// False once somebody has removed the state, after which another run may have made its own.
bool lock_is_held(const Lock *lock, const char *output, Error *error);

// Accepts a lock that is not held.
void lock_release(Lock *lock);

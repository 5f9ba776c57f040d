// What lies behind the public VolprocSession, and what every call of the library does on its way in
// and out, so that the host's process is left as it was.
#pragma once

#include "core/callbacks.h"
#include "core/memory.h"
#include "include/volproc.h"

#include <jansson.h>

struct VolprocSession {
    VolprocCallbacks host;
    Callbacks callbacks;     // These pass on to the host's.
    struct AddedStep *steps; // See added_steps.c.
    Arena arena;             // For those steps.
    bool has_comm;
    int comm;

    // The rest is of the last call.
    Error error;
    char *json;
    bool is_cancelled;
    double asked_at; // When the host was last asked whether to stop.
};

// The work of one public call. It leaves any failure in the session's error.
typedef void SessionWork(VolprocSession *session, void *arguments);

// Does the work with numbers in C's notation, and gives the thread back its locale and its GPU.
VolprocStatus session_call(VolprocSession *session, SessionWork *work, void *arguments);

// The same for work that uses files or MPI, which threads may only do in turn.
VolprocStatus session_call_with_files(VolprocSession *session, SessionWork *work, void *arguments);

// Takes over `json`, which is NULL if memory ran out, and keeps its text for volproc_json().
bool session_set_json(VolprocSession *session, json_t *json, int digits);

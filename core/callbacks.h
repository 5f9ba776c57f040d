// How volproc reaches the program that it runs in. Nothing outside src/cli prints, catches signals
// or ends the process. It calls these functions instead, which the program gives to
// context_start(). Unless it says otherwise, each is called on the thread that called volproc.
#pragma once

#include "core/error.h"

BEGIN_C_LINKAGE

typedef enum {
    LOG_HINT,    // The run could be faster.
    LOG_WARNING, // The run goes on, but the user should know.
    LOG_ERROR    // One output of a batch has failed, and the others go on.
} LogLevel;

typedef enum { PROGRESS_BEGIN, PROGRESS_UPDATE, PROGRESS_END } ProgressEvent;

// Why a run should stop. If ranks have different reasons, all give the one that comes last here.
typedef enum {
    STOP_NONE,
    STOP_CANCELLED,
    STOP_SIGINT,
    STOP_SIGUSR1,
    STOP_SIGTERM,
    STOP_TIME_LIMIT
} StopReason;

// All but `fatal` may be NULL.
typedef struct {
    void *user; // The first argument of every callback.

    // Takes one message, without a newline. Most come on rank 0, but any rank may have one.
    void (*log)(void *user, LogLevel level, const char *message);

    // Tells rank 0, many times a second, what share of the work called `label` is done. The share
    // at the beginning is what earlier runs did. One piece of work ends before the next begins.
    void (*progress)(void *user, ProgressEvent event, const char *label, double share_done);

    // Is asked very often whether to stop. Once it has given a reason it must keep giving one. A
    // reason on one rank stops all of them, and the same request continues their work later.
    StopReason (*cancel)(void *user);

    // Ends the whole job, on all ranks, and must not return. It is called when the ranks cannot
    // fail together: after a failed MPI call, or when the main thread is stuck in MPI-IO. That call
    // comes on a watchdog's thread, where MPI may not be used.
    void (*fatal)(void *user, const Error *error);
} Callbacks;

// These three call the callback if there is one.
void callbacks_log(const Callbacks *callbacks, LogLevel level, const char *message);
void callbacks_progress(const Callbacks *callbacks, ProgressEvent event, const char *label,
                        double share_done);
StopReason callbacks_stop_reason(const Callbacks *callbacks);

// Sets the error that ends a stopped run, and is false.
bool stop_error(StopReason reason, Error *error);

END_C_LINKAGE

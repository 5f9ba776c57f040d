#include "src/library/session.h"

#include "core/clock.h"
#include "core/json.h"
#include "core/version.h"
#include "io/formats/registry.h"
#include "kernels/backend.h"
#include "src/process/mpi_life.h"

#include <locale.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

// The pipeline asks far more often than this, and a host such as Python is slow to answer.
static const double CANCEL_SECONDS = 0.02;

// HDF5 is not thread-safe. A step may itself call the library, so the lock is recursive.
static pthread_mutex_t files_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

// The process that holds that lock, or 0. A child that is forked meanwhile could never take it.
static _Atomic pid_t files_user;

_Static_assert((int)VOLPROC_STOPPED == STATUS_STOPPED && (int)VOLPROC_REFUSED == STATUS_REFUSED &&
                   (int)VOLPROC_ERROR == LOG_ERROR && (int)VOLPROC_END == PROGRESS_END,
               "the public enums must follow those of core/");

const char *volproc_version(void) {
    return VOLPROC_VERSION;
}

static void pass_on_message(void *user, LogLevel level, const char *message) {
    const VolprocCallbacks *host = &((VolprocSession *)user)->host;
    if (host->log)
        host->log(host->user, (VolprocLevel)level, message);
}

static void pass_on_progress(void *user, ProgressEvent event, const char *label, double share) {
    const VolprocCallbacks *host = &((VolprocSession *)user)->host;
    if (host->progress)
        host->progress(host->user, (VolprocEvent)event, label, share);
}

static StopReason ask_to_stop(void *user) {
    VolprocSession *session = user;
    if (session->host.cancel && !session->is_cancelled &&
        clock_seconds() - session->asked_at >= CANCEL_SECONDS) {
        session->is_cancelled = session->host.cancel(session->host.user);
        session->asked_at = clock_seconds();
    }
    return session->is_cancelled ? STOP_CANCELLED : STOP_NONE;
}

VolprocSession *volproc_open(const VolprocCallbacks *callbacks) {
    VolprocSession *session = calloc(1, sizeof *session);
    if (!session)
        return NULL;
    if (callbacks)
        session->host = *callbacks;
    session->callbacks =
        (Callbacks){session, pass_on_message, pass_on_progress, ask_to_stop, mpi_life_abort};
    return session;
}

void volproc_close(VolprocSession *session) {
    if (!session)
        return;
    arena_free(&session->arena);
    free(session->json);
    free(session);
}

const char *volproc_message(const VolprocSession *session) {
    return session->error.message;
}

const char *volproc_json(const VolprocSession *session) {
    return session->json;
}

bool session_set_json(VolprocSession *session, json_t *json, int digits) {
    session->json = json_text(json, JSON_REAL_PRECISION((size_t)digits));
    return session->json || error_fail(&session->error, "out of host memory; ask for more memory");
}

// The host's locale, but with a point in numbers. It is NULL when memory runs out.
static locale_t locale_with_c_numbers(void) {
    locale_t copy = duplocale(uselocale((locale_t)0));
    locale_t changed = copy ? newlocale(LC_NUMERIC_MASK, "C", copy) : copy;
    if (copy && !changed)
        freelocale(copy);
    return changed;
}

static void forget_last_call(VolprocSession *session) {
    free(session->json);
    session->json = NULL;
    session->error = (Error){0};
    session->is_cancelled = false;
    session->asked_at = 0;
}

VolprocStatus session_call(VolprocSession *session, SessionWork *work, void *arguments) {
    forget_last_call(session);
    locale_t ours = locale_with_c_numbers();
    if (!ours) {
        error_set(&session->error, STATUS_FAILED, "out of host memory; ask for more memory");
        return VOLPROC_FAILED;
    }
    locale_t hosts = uselocale(ours);
    const Backend *cuda = backend_cuda();
    void *selection = cuda ? cuda->save_selection() : NULL;
    work(session, arguments);
    if (selection)
        (void)cuda->restore_selection(selection, &session->error);
    (void)uselocale(hosts); // It was valid before.
    freelocale(ours);
    return (VolprocStatus)session->error.status;
}

VolprocStatus session_call_with_files(VolprocSession *session, SessionWork *work, void *arguments) {
    forget_last_call(session);
    pid_t user = files_user;
    if (user != 0 && user != getpid()) {
        error_set(&session->error, STATUS_REFUSED,
                  "this process was forked while volproc was using files, so it cannot use any; "
                  "fork before the call, or start a new program (in Python, with \"spawn\")");
        return VOLPROC_REFUSED;
    }
    (void)pthread_mutex_lock(&files_lock); // It fails only when nested a billion deep.
    pid_t outer_user = files_user;
    files_user = getpid();
    HostHandlers handlers;
    if (formats_borrow(&handlers, &session->error))
        (void)session_call(session, work, arguments);
    formats_give_back(&handlers);
    files_user = outer_user;
    (void)pthread_mutex_unlock(&files_lock);
    return (VolprocStatus)session->error.status;
}

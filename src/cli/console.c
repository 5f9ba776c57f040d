#include "src/cli/console.h"

#include "core/clock.h"
#include "src/process/mpi_life.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

static atomic_int signalled = STOP_NONE;

int error_print(const Error *error) {
    const char *kind = error->status == STATUS_STOPPED ? "" : "error: ";
    fprintf(stderr, "volproc: %s%s\n", kind, error->message);
    return (int)error->status;
}

static void print_message(void *user, LogLevel level, const char *message) {
    static const char *const kinds[] = {
        [LOG_HINT] = "hint", [LOG_WARNING] = "warning", [LOG_ERROR] = "error"};
    const Console *console = user;
    if (level != LOG_HINT || !console || !console->is_quiet)
        fprintf(stderr, "volproc: %s: %s\n", kinds[level], message);
}

const Callbacks CONSOLE_LOG = {.log = print_message};

static void show_progress(void *user, ProgressEvent event, const char *label, double share_done) {
    Progress *progress = &((Console *)user)->progress;
    if (event == PROGRESS_BEGIN)
        *progress = progress_begin(label, share_done);
    else if (event == PROGRESS_UPDATE)
        progress_update(progress, share_done);
    else
        progress_end(progress);
}

static void note_signal(int number) {
    signalled = number == SIGUSR1 ? STOP_SIGUSR1 : number == SIGTERM ? STOP_SIGTERM : STOP_SIGINT;
}

bool console_catch_signals(Error *error) {
    const int signals[] = {SIGUSR1, SIGTERM, SIGINT};
    const struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
    for (int i = 0; i < COUNT_OF(signals); i++)
        if (sigaction(signals[i], &action, NULL) != 0)
            return error_fail(error, "cannot catch signal %d: %s", signals[i], strerror(errno));
    return true;
}

static StopReason find_stop_reason(void *user) {
    const Console *console = user;
    if (signalled != STOP_NONE)
        return signalled;
    bool is_late = console->has_deadline && clock_seconds() >= console->deadline;
    return is_late ? STOP_TIME_LIMIT : STOP_NONE;
}

Callbacks console_callbacks(Console *console) {
    return (Callbacks){.user = console,
                       .log = print_message,
                       .progress = console->is_quiet ? NULL : show_progress,
                       .cancel = find_stop_reason,
                       .fatal = mpi_life_abort};
}

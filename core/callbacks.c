#include "core/callbacks.h"

void callbacks_log(const Callbacks *callbacks, LogLevel level, const char *message) {
    if (callbacks->log)
        callbacks->log(callbacks->user, level, message);
}

void callbacks_progress(const Callbacks *callbacks, ProgressEvent event, const char *label,
                        double share_done) {
    if (callbacks->progress)
        callbacks->progress(callbacks->user, event, label, share_done);
}

StopReason callbacks_stop_reason(const Callbacks *callbacks) {
    return callbacks->cancel ? callbacks->cancel(callbacks->user) : STOP_NONE;
}

bool stop_error(StopReason reason, Error *error) {
    static const char *const causes[] = {[STOP_CANCELLED] = "the caller",
                                         [STOP_SIGINT] = "SIGINT",
                                         [STOP_SIGUSR1] = "SIGUSR1",
                                         [STOP_SIGTERM] = "SIGTERM",
                                         [STOP_TIME_LIMIT] = "the time limit"};
    bool is_known = reason > STOP_NONE && reason <= STOP_TIME_LIMIT;
    error_set(error, STATUS_STOPPED, "stopped by %s; run the same command again to continue",
              causes[is_known ? reason : STOP_CANCELLED]);
    return false;
}

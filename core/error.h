// How every layer reports a failure. A function that can fail returns false or NULL, and fills the
// caller's Error with a status and a message for the user. Any thread may use an Error of its own.
#pragma once

#include "core/portable.h"

#include <stdbool.h>

BEGIN_C_LINKAGE

// The values are the program's exit statuses. A refusal comes before any work, and a failure
// during it. A stopped run can be continued.
typedef enum { STATUS_DONE = 0, STATUS_FAILED = 1, STATUS_REFUSED = 2, STATUS_STOPPED = 75 } Status;

enum { ERROR_MESSAGE_SIZE = 2048 };

// Starts zeroed. A message gives the cause, then the remedy.
typedef struct {
    Status status;
    bool voids_work; // The only remedy changes an input, so no run could continue what is stored.
    char message[ERROR_MESSAGE_SIZE];
} Error;

// Keeps the first error only, so that a failing clean-up cannot hide the cause.
void error_set(Error *error, Status status, const char *format, ...) PRINTF_LIKE(3);

// Both set the error and are false, for `return error_fail(...)`. They are macros so that static
// analysers can see that value.
#define error_fail(error, ...) (error_set(error, STATUS_FAILED, __VA_ARGS__), error_false())
#define error_refuse(error, ...) (error_set(error, STATUS_REFUSED, __VA_ARGS__), error_false())

static inline bool error_false(void) {
    return false;
}

// Puts context, such as a file and line, before the message.
void error_prefix(Error *error, const char *format, ...) PRINTF_LIKE(2);

END_C_LINKAGE

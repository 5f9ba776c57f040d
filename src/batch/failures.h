// Logs why the outputs of a batch fail. Many inputs often fail alike, as when the job names a
// dataset that none has. So rank 0 logs each cause once, as soon as it hears of it, and at the end
// how many inputs shared it. It is for the main thread.
#pragma once

#include "core/memory.h"
#include "parallel/message.h"
#include "src/report/records.h"

// Starts zeroed, apart from `ranks`.
typedef struct {
    const Ranks *ranks;         // All of the run's.
    struct FailureCause *first; // Of the causes that this rank knows.
    Message unsent;             // The failures that rank 0 has yet to hear of.
    Arena arena;
    Error trouble; // A lack of memory. It is kept for failures_log_counts(), so the batch goes on.
} Failures;

// The rank that leads a failed output calls this.
void failures_add(Failures *failures, const char *input, const char *output, const char *message);

// Whether this rank has met a new cause. If any has, all must call failures_send().
bool failures_await_sending(const Failures *failures);

// Collective.
void failures_send(Failures *failures);

// For rank 0, once it has the results of all ranks. It fails only for lack of memory.
bool failures_log_counts(Failures *failures, const Report *report, Error *error);

void failures_free(Failures *failures);

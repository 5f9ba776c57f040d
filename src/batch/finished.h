// Decides whether the file under an output's name is what an interrupted run of the batch made.
// Only positive evidence counts, since taking an older file for finished work would keep its values
// in silence, while doubt costs at most the making of one output again.
//
// The rank that leads the output calls it on its main thread. It is not collective.
#pragma once

#include "io/array/read_context.h"
#include "src/job/job.h"

// What is to be made.
typedef struct {
    const Job *job;      // From job_for_input().
    const char *dataset; // The output's.
    uint64_t inputs;     // From inputs_fingerprint().
} OutputIdentity;

// What receipts know the work by. They store it, so it must not change.
uint64_t identity_fingerprint(const OutputIdentity *work);

// Sets `is_finished`. It fails only if it cannot find out.
bool finished_find(ReadContext *reading, const OutputIdentity *work, bool *is_finished,
                   Error *error);

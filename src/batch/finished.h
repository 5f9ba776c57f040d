// Decides whether the file under an output's name is what an interrupted run of the batch made.
// Only positive evidence counts, since taking an older file for finished work would keep its values
// in silence, while doubt costs at most the making of one output again.
//
// The rank that leads the output calls it on its main thread. It is not collective.
#pragma once

#include "io/array/read_context.h"
#include "src/job/job.h"

// All that decides the values of an output.
typedef struct {
    const Job *job;      // From job_for_input().
    const char *dataset; // The output's.
    uint64_t inputs;     // From inputs_fingerprint().
} OutputIdentity;

// Receipts store this number to say what they are for, so it must not change between releases.
uint64_t identity_fingerprint(const OutputIdentity *identity);

// Sets `is_finished`. It fails only if it cannot find out.
bool finished_find(ReadContext *reading, const OutputIdentity *identity, bool *is_finished,
                   Error *error);

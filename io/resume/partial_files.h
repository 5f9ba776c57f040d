// The names of a partial output's pieces. `output` is the final name, NAME.
#pragma once

#include "io/resume/state.h"

// The number of the output among its arrays. Scratch arrays count from 0.
enum { ARRAY_OUTPUT = -1 };

static inline bool partial_is_scratch(int64_t array) {
    return array >= 0;
}

// The most that a piece adds to the output's name.
enum { LONGEST_SUFFIX = 48 };

Path partial_data(const char *output);
Path partial_state(const char *output);
Path partial_head(const char *output);
Path partial_spool(const char *output, int64_t rank);
Path partial_note(const char *output, int64_t number);
// A note until it is whole.
Path partial_draft(const char *output);
// A symbolic link to the data, whose name is short and plain whatever NAME is: see mpi_path.h.
Path partial_link(const char *output, const State *state);
Path partial_journal(const char *output, int64_t array, int64_t rank);
Path partial_scratch(const char *output, const State *state, int64_t number);

// Whether a run has begun an output of this name, and not seen it to the end.
bool partial_exists(const char *output);

// Whether any journal or note holds something that a later run could use.
bool partial_holds_work(const char *output, const State *state);

bool partial_remove_spools(const char *output, const State *state, Error *error);
bool partial_remove_scratch(const char *output, const State *state, Error *error);
// The numbered pieces beside the output, where the state that listed them is lost or unreadable.
bool partial_sweep(const char *output, Error *error);
// All but the state itself.
bool partial_remove(const char *output, const State *state, Error *error);

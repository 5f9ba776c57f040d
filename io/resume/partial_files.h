// The names of a partial output's pieces. `output` is the final name, NAME.
#pragma once

#include "io/resume/state.h"

// The number of the output among its arrays. Scratch arrays count from 0.
enum { ARRAY_OUTPUT = -1 };

// The most that a piece adds to the output's name.
enum { LONGEST_SUFFIX = 48 };

Path piece_data(const char *output);
Path piece_state(const char *output);
Path piece_head(const char *output);
Path piece_spool(const char *output, int64_t rank);
Path piece_note(const char *output, int64_t number);
// A note until it is whole.
Path piece_draft(const char *output);
// A symbolic link to the data, whose name is short and plain whatever NAME is: see mpi_path.h.
Path piece_link(const char *output, const State *state);
Path piece_journal(const char *output, int64_t array, int64_t rank);
Path piece_scratch(const char *output, const State *state, int64_t number);

// Whether any journal or note holds something that a later run could use.
bool pieces_hold_work(const char *output, const State *state);

bool pieces_remove_spools(const char *output, const State *state, Error *error);
bool pieces_remove_scratch(const char *output, const State *state, Error *error);
// The numbered pieces beside the output, where the state that listed them is lost or unreadable.
bool pieces_sweep(const char *output, Error *error);
// All but the state itself.
bool pieces_remove(const char *output, const State *state, Error *error);

// Until an output is whole, it lives in several files beside its final name, NAME. These are its
// pieces. This module names and removes them; `output` is always NAME. Any thread may ask for a
// name. Only rank 0 removes pieces, while it holds the lock.
#pragma once

#include "io/resume/state.h"

// Every array has a number, which names its journals. The output's own arrays count down from
// ARRAY_OUTPUT, so its second is ARRAY_OUTPUT - 1. Scratch arrays count up from 0.
enum { ARRAY_OUTPUT = -1 };

static inline bool partial_is_scratch(int64_t array) {
    return array >= 0;
}

// The most bytes that a piece adds to the output's name.
enum { LONGEST_SUFFIX = 48 };

// NAME.partial: the file or folder that becomes the output.
Path partial_data(const char *output);
Path partial_state(const char *output);
Path partial_journal(const char *output, int64_t array, int64_t rank);
Path partial_scratch(const char *output, const State *state, int64_t number);
// The start of a chunked file, kept apart until all chunks are stored and can be indexed.
Path partial_head(const char *output);
// One rank's chunks, where ranks cannot append to the same file.
Path partial_spool(const char *output, int64_t rank);
// The log through which ranks on several nodes claim ranges of the file.
Path partial_extents(const char *output);
// A whole copy of NAME.partial, where the format could not finish that file in place.
Path partial_rebuilt(const char *output);
// If the output is a folder, this second folder holds the spools of its arrays.
Path partial_arrays(const char *output);
Path partial_note(const char *output, int64_t number);
// A note while it is being written.
Path partial_draft(const char *output);
// A symbolic link to NAME.partial with a short and plain name, since MPI-IO cannot take every path.
Path partial_link(const char *output, const State *state);
// The two names that an older folder has as it is replaced: see publish.h. The first is no piece,
// and is never removed.
Path partial_older(const char *output, const State *state);
Path partial_replaced(const char *output, const State *state);

// Whether a run has begun an output of this name, and not seen it to the end.
bool partial_exists(const char *output);

// Whether any journal or note holds something that a later run could use.
bool partial_holds_work(const char *output, const State *state);

// Removes all pieces that the state lists, but not the state itself.
bool partial_remove(const char *output, const State *state, Error *error);
bool partial_remove_spools(const char *output, const State *state, Error *error);
bool partial_remove_scratch(const char *output, const State *state, Error *error);
// The same for those that are numbered from `first` up to `end`.
bool partial_remove_scratch_range(const char *output, const State *state, int64_t first,
                                  int64_t end, Error *error);

// Removes the numbered pieces by searching the output's folder, for when the state that listed them
// is lost or unreadable.
bool partial_sweep(const char *output, Error *error);

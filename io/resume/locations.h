// Checks the places that a user has named for an output and for its scratch arrays, so that a wrong
// one is refused before anything is created. claim.c calls these on rank 0's main thread.
#pragma once

#include "core/error.h"
#include "core/path.h"

// Refuses a name that is too long for the pieces' suffixes, lies in no folder, or is taken by
// something of another kind than the output.
bool locations_check_output(const char *output, bool is_folder, Error *error);

// Gives the absolute path, so that a run from another working directory finds the files again. If
// `given` is NULL, the path is empty.
bool locations_resolve_scratch(const char *given, Path *folder, Error *error);

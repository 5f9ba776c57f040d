// Finds the files that a shell-style pattern (*, ? and [...]) matches. Joins and batches call it
// on the main thread.
#pragma once

#include "core/names.h"

BEGIN_C_LINKAGE

bool pattern_has_wildcards(const char *text);

// Whether a path is to be matched. The name of an existing file never is, even if it holds
// wildcards.
bool path_is_pattern(const char *path);

// Fills `matches`, in natural order, with the files that match, of which there may be none. With
// `wants_folders` it takes the folders instead, and their names end in a slash.
bool pattern_list(const char *pattern, bool wants_folders, Names *matches, Arena *arena,
                  Error *error);

// Sets the error to say that no file matches, and returns false.
bool pattern_refuse_unmatched(const char *pattern, Error *error);

// Fills `matches`, in natural order, with the files (never folders) that match. Refuses a pattern
// that matches none. A path that is no pattern is its own one match, whether it exists or not.
bool pattern_match_files(const char *pattern, Names *matches, Arena *arena, Error *error);

END_C_LINKAGE

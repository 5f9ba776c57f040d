// Finds the files that a shell-style pattern (*, ? and [...]) matches. A part that is just ** and
// is followed by a slash stands for any number of folders, or none. Joins and batches call it on
// the main thread.
#pragma once

#include "core/names.h"

BEGIN_C_LINKAGE

bool pattern_has_wildcards(const char *text);

// Whether a path is to be matched. The name of an existing file never is, even if it holds
// wildcards.
bool path_is_pattern(const char *path);

// Whether a pattern takes folders, or else files, as inputs. One that ends in a slash takes only
// folders, one that ends in .zarr takes both, and any other takes only files.
bool pattern_takes(const char *pattern, bool folders);

// Adds the inputs that match, of which there may be none, and sorts all in natural order. No name
// ends in a slash.
bool pattern_list(const char *pattern, Names *matches, Arena *arena, Error *error);

// The same for a pattern that is empty or ends in a slash, as the names of the folders then do.
bool pattern_list_folders(const char *pattern, Names *folders, Arena *arena, Error *error);

// These two look at no file. One says whether a relative path matches a pattern, and the other
// whether it is a folder in which the pattern would look for matches.
bool pattern_fits(const char *pattern, const char *path);
bool pattern_enters(const char *pattern, const char *folder);

// Sets the error to say that no file matches, and returns false.
bool pattern_refuse_unmatched(const char *pattern, Error *error);

// Adds the inputs that match, in natural order, after those that are there. Refuses a pattern that
// matches none. A path that is no pattern is its own one match, whether it exists or not.
bool pattern_match_files(const char *pattern, Names *matches, Arena *arena, Error *error);

END_C_LINKAGE

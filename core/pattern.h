// Shell-style patterns (*, ? and [...]) over file names, and the order of their matches.
#pragma once

#include "core/memory.h"

BEGIN_C_LINKAGE

// Starts zeroed. The names live in the arena that they were added with; free() the array.
typedef struct {
    const char **name;
    size_t count, capacity;
} Names;

// Adds a copy of `name`.
bool names_add(Names *names, const char *name, Arena *arena, Error *error);
void names_sort(Names *names);
bool names_hold(const Names *sorted, const char *name);

// Natural order: runs of digits compare as numbers, however they are padded.
int names_compare(const char *a, const char *b);

bool pattern_has_wildcards(const char *text);

// False for the name of an existing file, whatever characters it holds.
bool path_is_pattern(const char *path);

// Fills `matches`, in natural order, with the files that match, or else with the folders, whose
// names then end in a slash. There may be none.
bool pattern_list(const char *pattern, bool wants_folders, Names *matches, Arena *arena,
                  Error *error);

// Always false. Says that no file matches.
bool pattern_refuse_unmatched(const char *pattern, Error *error);

// Fills `matches`, in natural order, with the files (never folders) that match. Refuses a pattern
// that matches none. A path that is no pattern is its own one match, whether it exists or not.
bool pattern_match_files(const char *pattern, Names *matches, Arena *arena, Error *error);

END_C_LINKAGE

// Replaces {stem} and {parent} in a job's file names with parts of an input's path, for
// job_for_input(). Doubled braces, as in {{stem}}, give the word itself.
#pragma once

#include "core/memory.h"

// The length of the placeholder that `text` starts with, or 0 if there is none.
int placeholder_length(const char *text);

// Whether a placeholder stands in the folders of `name`, before its last part.
bool placeholders_name_folder(const char *name);

// `name` with its placeholders taken from the path of an input, in the arena.
const char *placeholders_fill(const char *name, const char *input, Arena *arena, Error *error);

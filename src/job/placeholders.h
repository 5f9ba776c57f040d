// {stem} and {parent} in file names. Doubled braces, as in {{stem}}, give the word itself.
#pragma once

#include "core/memory.h"

// Of the placeholder that `text` starts with, or 0.
int placeholder_length(const char *text);

// `name` with its placeholders taken from the path of an input, in the arena.
const char *placeholders_fill(const char *name, const char *input, Arena *arena, Error *error);

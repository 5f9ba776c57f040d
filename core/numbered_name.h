// A name with a place for a number, such as "s_{index:05}.tif", from which each slice of an output
// gets its own. The place is written as in Python: {index}, or {index:05} or {index:05d} to pad the
// number with zeros. Any thread may call these.
#pragma once

#include "core/path.h"

#include <stdint.h>

// The start of the first place for a number in `text`, even a misspelt one, or NULL.
const char *numbered_name_find(const char *text);

// Whether `name` has exactly one place for a number, and that one is spelt rightly.
bool numbered_name_is_valid(const char *name);

// These two take a valid name.
Path numbered_name_fill(const char *name, int64_t number);
// Whether `file` is `name` with some number in its place, however that is padded.
bool numbered_name_matches(const char *name, const char *file);

// Turns the name or pattern that a job gives into the full names of datasets in an HDF5 file. It is
// for the main thread.
#pragma once

#include "core/names.h"

// As `resolve`, `holds` and `match` in io/array/format_reading.h.
const char *dataset_resolve(const char *path, const char *dataset, Arena *arena, Error *error);
bool datasets_hold(const char *path, const char *pattern, Error *error);
bool datasets_match(const char *path, const char *pattern, Names *matches, Arena *arena,
                    Error *error);

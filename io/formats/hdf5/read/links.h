// From names to datasets, through soft and external links.
#pragma once

#include "core/pattern.h"
#include "io/file/input_files.h"
#include "io/formats/hdf5/util.h"

// Refuses with H5I_INVALID_HID. Files that are passed through go into `catalog`, which may be NULL.
hid_t dataset_open(Catalog *catalog, const char *path, const char *dataset, Error *error);

// False only if the file opens and has no such link.
bool dataset_may_exist(const char *path, const char *dataset);

// Adds the datasets that `pattern` matches, in natural order, and refuses if there are none.
// NULL matches the file's default, and a name without wildcards matches itself.
bool datasets_match(const char *path, const char *pattern, Names *matches, Arena *arena,
                    Error *error);

// The full name of `dataset`, or of the default where it is NULL.
const char *dataset_resolve(const char *path, const char *dataset, Arena *arena, Error *error);

// The file's NeXus default or only candidate.
const char *dataset_choose(const char *path, Arena *arena, Error *error);

// Appends to a refusal the datasets that the file has.
void datasets_suggest(const char *path, Error *error);

// Where a soft or external link points, as "FILE:PATH" or "PATH". False for any other name.
bool link_target(hid_t location, const char *name, char *text, size_t size);

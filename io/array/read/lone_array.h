// For the formats whose file holds one array, which has no name of its own: MRC, raw voxels and
// tables. These functions fill in the parts of a FormatReading that are about names. They are for
// the main thread.
#pragma once

#include "io/array/format_reading.h"

// The array is called /data, which is also where an HDF5 output puts it. Any other name is refused,
// since an operand that named another dataset of the file would otherwise get this one.
const char *lone_array_resolve(const char *path, const char *dataset, Arena *arena, Error *error);
bool lone_array_match(const char *path, const char *pattern, Names *matches, Arena *arena,
                      Error *error);

// Lists the array that `format` finds when it probes the file. `storage` is for people.
bool lone_array_list(const Format *format, const char *path, const char *storage,
                     struct Listing *listing, Error *error);

// Adds the source's file to the catalog. It refuses a folder, a pipe or a device.
bool lone_array_add_file(struct Catalog *catalog, Source *source, Error *error);

// The same, and opens the file.
bool lone_array_open(struct Catalog *catalog, Source *source, Error *error);

// Says that the voxels of a source, which has its shape and type, lie in C order from `offset` on.
void lone_array_place(Source *source, int64_t offset);

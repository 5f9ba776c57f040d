// The files behind an HDF5 dataset: where HDF5's rules say that they are, and whether another
// program is still writing them. Probing calls this on the main thread.
#pragma once

#include "io/array/read/catalog.h"

// As catalog_add_file(), but it refuses a file that another program is writing, and warns of one
// whose writer may not have finished. `seen` is the status that the file was opened with, or NULL.
const InputFile *files_add(Catalog *catalog, const char *path, const struct stat *seen,
                           Error *error);

// The path of the file that `holder` refers to as `name`. `variable` is the environment variable
// with HDF5's search folders for this kind of reference. Gives "" if the file is nowhere, and NULL
// on failure.
const char *files_find(Catalog *catalog, const char *holder, const char *name, const char *variable,
                       Error *error);

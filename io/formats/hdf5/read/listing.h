// Walks an HDF5 file to find its datasets: for `volproc info`, to choose one where a job names
// none, and to show the choices in a refusal. It is for the main thread.
#pragma once

#include "io/array/listing.h"
#include "io/formats/hdf5/util.h"

bool datasets_list(const char *path, Listing *listing, Error *error);

// The file's NeXus default, or else its only candidate. Refuses if it has neither.
const char *dataset_choose(const char *path, Arena *arena, Error *error);

// Appends to a refusal the datasets that the file has.
void datasets_suggest(const char *path, Error *error);

// Where a soft or external link points, as "FILE:PATH" or "PATH". False for any other name.
bool link_target(hid_t location, const char *name, char *text, size_t size);

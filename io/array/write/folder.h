// What an output that is a folder needs beyond one that is a file. Its arrays lie in files within
// NAME.partial. Their heads and spools must not be published with it, so they lie in a second
// folder, NAME.partial.arrays, which is removed with the other pieces.
//
// Rank 0 calls these on the main thread.
#pragma once

#include "io/array/write/partial_array.h"

// Makes both folders, and any folder on the way to the array's file, unless they exist.
bool folder_make(const PartialArray *array, Error *error);

// Syncs the folders on the way to the array's file, so that its name survives a power cut.
bool folder_sync(const PartialArray *array, Error *error);

// The output's state has room for the offset and size of only one file. Each array in a folder
// therefore has a copy of it beside its head, with its own. Loading leaves the array's setup alone
// if there is no intact copy from this output.
bool folder_save_setup(const PartialArray *array, Error *error);
bool folder_load_setup(PartialArray *array, Error *error);

// Finds the slices in a folder by their names alone. This is for the main thread.
#pragma once

#include "core/names.h"
#include "core/warnings.h"

// A slice's name ends in .tif or .tiff, in either case, and is not hidden as macOS's `._*` are.
// A folder that cannot be listed sets the error.
bool folder_has_slices(const char *folder, Error *error);

// Adds the paths of the slices, in natural order, and refuses if there are none.
bool folder_list_slices(const char *folder, Names *slices, Arena *arena, Error *error);

// Warns of the first gap in the numbering, and of the first name that stands outside it.
void slices_check_numbering(const Names *slices, Warnings *warnings);

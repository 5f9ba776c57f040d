// Converts between the public VolprocArray and the views that the rest of volproc uses.
#pragma once

#include "core/error.h"
#include "core/view.h"
#include "include/volproc.h"

// The last `rank` axes of a view.
VolprocArray array_of_view(const View *view, int rank);

// Refuses an array that describes no voxels or misaligned ones. Messages call it `name`.
bool array_check(const VolprocArray *array, const char *name, Error *error);

// For an array that has been checked. Booleans are held as uint8.
View array_view(const VolprocArray *array);

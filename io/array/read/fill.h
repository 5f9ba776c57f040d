// Gives a source's fill value to voxels that no file holds. The main thread starts the work, and
// the workers do it.
#pragma once

#include "io/array/read/source.h"

bool fill_start(const Source *source, const View *into, const ReadCall *call, Error *error);

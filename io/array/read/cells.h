// Reads a source that is a grid of files (file_grid.h). The main thread only cuts a view into
// tiles, and takes staging memory for each. One task then opens, indexes, fetches and decodes all
// that a tile needs, a file at a time.
#pragma once

#include "io/array/read/source.h"

// Starts to fill the view. The call may wait for staging memory.
bool cells_start(Source *source, const View *into, const ReadCall *call, Error *error);

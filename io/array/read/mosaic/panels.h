// Reads a box of a mosaic. The main thread cuts it into panels: boxes whose tiles fit a bounded
// buffer of staging memory. The workers read the tiles' parts into that buffer, as they would read
// any source, and blend them into place as soon as all are there. No voxel depends on the cuts.
#pragma once

#include "io/array/read/source.h"

// Starts to fill a view whose rows are dense. It has the tiles' type, or is float32 or float64.
bool panels_start(Source *source, const View *into, const ReadCall *call, Error *error);

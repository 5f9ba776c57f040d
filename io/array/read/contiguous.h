// Reads voxels that lie in C order in files, straight into their places. The main thread starts the
// work, and the workers do it.
#pragma once

#include "io/array/read/source.h"

// Starts to fill the view. `segments` hold all the voxels of `stored`, which is the whole source or
// one of its chunks.
bool contiguous_start(Source *source, const Box *stored, const Segment *segments, const View *into,
                      const ReadCall *call, Error *error);

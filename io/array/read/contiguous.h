// Reads voxels that lie in C order in files, straight into their places. The main thread starts the
// work, and the workers do it.
#pragma once

#include "io/array/read/fetch.h"

// Starts to fill the view. `segments` hold all the voxels of `stored`, which is the whole source or
// one of its chunks.
bool contiguous_start(Source *source, const Box *stored, const Segment *segments, const View *into,
                      const ReadCall *call, Error *error);

// Does the same at once, on a worker, but leaves the voxels in the file's byte order.
bool contiguous_read(Fetcher *fetcher, const Box *stored, const Segment *segments, const View *into,
                     Error *error);

// The first run of bytes that goes from a single segment to the view in one piece.
Segment contiguous_first_run(const Box *stored, const Segment *segment, const View *into);

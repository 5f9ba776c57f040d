// Reads the mappings of a virtual dataset that are not boxes of their sources, with the help of
// HDF5's selections. It is slower than the reading of boxes, since it works on the main thread.
#pragma once

#include "io/array/read/composite.h"

// As `read_piece` in io/array/format_reading.h.
bool irregular_read(const CompositePiece *piece, const View *into, const ReadCall *call,
                    Error *error);

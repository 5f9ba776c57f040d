// Sends a read to the code for its kind of source, and a read of a composite on to the sources of
// its pieces. The reader calls this on the main thread, as does a format that reads an irregular
// piece.
#pragma once

#include "io/array/read/source.h"

// Starts to fill a view, which may have any positive strides.
bool dispatch_read(Source *source, const View *into, const ReadCall *call, Error *error);

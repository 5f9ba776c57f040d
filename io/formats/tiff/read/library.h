// Opens one page in libtiff, and turns libtiff's complaints into our errors. A handle serves one
// thread, but any number may be open on one file, since each keeps its own position.
//
// Each page gets a new handle. That costs microseconds, and avoids the list of visited directories
// that libtiff keeps, which in older versions is slow and has room for only 65,535.
#pragma once

#include "io/formats/tiff/read/directory.h"

#include <tiffio.h>

// It must not move while it is open.
typedef struct {
    TIFF *tiff;
    const TiffInput *input;
    int64_t position;
    Error *error;   // A read that fails inside libtiff is reported here.
    Text complaint; // libtiff's first error since this was last cleared.
} LibtiffHandle;

// Close the handle whether this succeeds or not.
bool libtiff_open(LibtiffHandle *handle, const TiffInput *input, int64_t directory, Error *error);
void libtiff_close(LibtiffHandle *handle);

// Makes libtiff leave the predictor to us. It would undo one beside some codecs only.
void libtiff_disable_predictor(LibtiffHandle *handle);

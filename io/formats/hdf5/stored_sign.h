// Java and classic netCDF have no unsigned integers, so files from them keep such values in signed
// types. The attribute `_Unsigned` says so, or says the reverse, and BigDataViewer implies it by
// its layout. The reader and the writer both ask here, on the main thread.
#pragma once

#include "io/formats/hdf5/util.h"

// Whether a dataset has a path like /t00000/s00/0/cells, as BigDataViewer gives them.
bool dataset_is_big_data_viewer(hid_t dataset);

// The type that a dataset's values are meant to have, if the file stores them as `stored`. It sets
// the error only for lack of memory.
DType stored_sign_meant_type(hid_t dataset, DType stored, Error *error);

// Gives an output's dataset `_Unsigned`, if it would otherwise not be read as `meant`.
bool stored_sign_declare(hid_t dataset, DType stored, DType meant, Error *error);

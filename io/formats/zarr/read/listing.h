// Lists the arrays of a Zarr store for `volproc info`, on the main thread.
#pragma once

#include "io/array/listing.h"

bool zarr_list(const char *store, Listing *listing, Error *error);

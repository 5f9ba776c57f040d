// Finds the pages of an OME-TIFF whose planes lie in several files. Like the slices of a folder, a
// file with few planes is not opened until a worker needs it. This is for the main thread.
#pragma once

#include "io/formats/tiff/read/pages.h"

// Adds the files of a series that `is_set` to the catalog, and fills in the address of each of its
// pages. `*stored_bytes` gets the size of the files.
bool ome_set_find_pages(Catalog *catalog, TiffSeries *series, PageAddress *pages,
                        int64_t *stored_bytes, Error *error);

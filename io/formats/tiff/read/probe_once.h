// Reads what a plan needs of a TIFF file on the first rank only, and gives it to the others as a
// finding (io/array/findings.h). It is for the main thread.
#pragma once

#include "io/array/read/catalog.h"
#include "io/formats/tiff/read/conventions.h"

// As series_read_file(). The series may lack `ome`, unless it is a set.
bool series_read_once(const Catalog *catalog, TiffSeries *series, const InputFile *file,
                      Error *error);

// Lists all of a file's directories.
bool directories_list_once(const Catalog *catalog, const InputFile *file, DirectoryList *list,
                           Error *error);

// Makes one mosaic of the datasets that a join's patterns match, whatever their formats. A reader
// calls this on the main thread, when it is opened.
#pragma once

#include "io/array/read/catalog.h"

// The source has the names of the join's first member.
Source *join_open(Catalog *catalog, const DatasetName *name, Error *error);

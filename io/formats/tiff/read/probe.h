// Describes a TIFF file, a folder of them or a stack of them as a source, on the main thread.
#pragma once

#include "core/names.h"
#include "io/array/read/catalog.h"

// These two are as `probe` and `probe_stack` in io/array/format_reading.h.
bool tiff_probe(Catalog *catalog, Source *source, Error *error);
bool tiff_probe_stack(Catalog *catalog, Source *source, const Names *files, Error *error);

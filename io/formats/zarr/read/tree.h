// Finds arrays among the groups of a Zarr store: by name, by pattern or by default. Names start
// with a slash, and an array at the root is "/". It is for the main thread, and reads only
// metadata.
#pragma once

#include "io/formats/zarr/read/node.h"

// As `resolve`, `holds` and `match` in format_reading.h. A group stands for its default array.
const char *zarr_resolve(const char *store, const char *dataset, Arena *arena, Error *error);
bool zarr_holds(const char *store, const char *pattern, Error *error);
bool zarr_match(const char *store, const char *pattern, Names *matches, Arena *arena, Error *error);

// Adds the names of all the store's arrays, in natural order.
bool zarr_find_arrays(const char *store, Names *arrays, Arena *arena, Error *error);

// Whether an array only holds the coordinates of an axis, as xarray writes them.
bool zarr_is_coordinate(const ZarrNode *node, const char *name);

// Says that the store has no array of this name, and which it has. Always false.
bool zarr_refuse_missing(const char *store, const char *name, Error *error);

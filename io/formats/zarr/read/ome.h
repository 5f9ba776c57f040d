// Reads OME-Zarr's conventions, of versions 0.1 to 0.5, from the attributes of a group: which
// arrays are the levels of an image, and what their axes mean. It touches no file.
#pragma once

#include "core/axes.h"
#include "io/formats/zarr/read/document.h"

// The path of the image's finest level, from the group. It is NULL if the group is no image.
const char *ome_finest_level(const json_t *attributes);

// Whether the group is a wrapper of bioformats2raw's, whose images are its members 0, 1 and so on.
bool ome_wraps_images(const json_t *attributes);

// Whether the group is an image, such a wrapper, a plate or a well.
bool ome_describes(const json_t *attributes);

typedef enum {
    LEVEL_UNLISTED, // The array is no level of this group's.
    LEVEL_READ,
    LEVEL_UNCLEAR // It is one, but its axes or transformations do not suit it, and were left out.
} LevelReading;

// Fills in the axes of the array with `rank` axes that lies at `path` from the group.
LevelReading ome_read_axes(const json_t *attributes, const char *path, int rank, Axes *axes);

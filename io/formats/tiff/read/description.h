// Parses the two short kinds of description that say how a file's pages form an array: ImageJ's
// lines of `key=value`, and tifffile's JSON. These are pure functions that trust nothing in the
// text, for any thread.
#pragma once

#include "core/axes.h"
#include "core/error.h"

// What either kind says about the size and place of voxels. The resolution tags give the rest.
typedef struct {
    Unit x_unit, y_unit, z_unit, time_unit;
    double z_size, time_size; // Zero if absent.
    // The indices of x, y and z at which the coordinate is zero. NaN if absent.
    double zero_index[3];
} Calibration;

typedef struct {
    int64_t images, channels, slices, frames; // 1 if absent, and 0 if invalid.
    char order[4];                            // Such as "tzc", with the slowest axis first.
    Calibration calibration;
} ImagejDescription;

typedef struct {
    Shape shape;            // If its rank is above AXES, the rest is not valid.
    Axes axes;              // A slice may also describe the axis along which it is stacked.
    bool has_one_directory; // Which tifffile calls "truncated".
    Calibration calibration;
} ShapedDescription;

Calibration calibration_unknown(void);

// Each is false if the text is not of its kind. Only running out of memory sets the error.
bool imagej_parse(const char *text, ImagejDescription *description);
bool shaped_parse(const char *text, ShapedDescription *description, Error *error);

// Puts the names, sizes and origins that a TIFF file gives into the axes of its series, once those
// have been laid out. Any thread may call it.
#pragma once

#include "io/formats/tiff/read/description.h"
#include "io/formats/tiff/read/directory.h"
#include "io/formats/tiff/read/ome_xml.h"
#include "io/formats/tiff/read/page.h"

// The axes of an array, and which of them are those of its pages.
typedef struct {
    Shape shape;
    Axes axes;
    // The array's axis for each of a page's. It may be -1 where the page's length is 1.
    int of_page[PAGE_AXES];
} TiffAxes;

// What a Zeiss LSM file says of its stack. The counts are zero unless its pages are planes in x, y.
typedef struct {
    int64_t slices, frames;
    double metres[3]; // A voxel's size in x, y and z.
} LsmInfo;

// It refuses a file above 4 GB, whose offsets have wrapped around.
bool lsm_read(const TiffInput *input, TagValues tag, LsmInfo *info, Error *error);

// Calls the page's axes y, x and s, unless they have names.
void calibration_name_page(TiffAxes *layout);

// Takes sizes from the description's calibration and from the directory's resolution, for the axes
// that have none.
bool calibration_apply(TiffAxes *layout, const Calibration *calibration, const TiffInput *input,
                       const TiffDirectory *directory, Error *error);

void calibration_take_ome(TiffAxes *layout, const OmeImage *ome);
void calibration_take_lsm(TiffAxes *layout, const LsmInfo *lsm);

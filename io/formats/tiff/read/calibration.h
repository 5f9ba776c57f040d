// Puts the sizes and origins that a TIFF file gives into the axes of its series, once those
// have been laid out. Any thread may call it.
#pragma once

#include "io/formats/tiff/read/description.h"
#include "io/formats/tiff/read/directory.h"
#include "io/formats/tiff/read/layout.h"
#include "io/formats/tiff/read/ome_xml.h"

// What a Zeiss LSM file says of its stack. The counts are zero unless its pages are planes in x, y.
typedef struct {
    int64_t slices, frames;
    double metres[3]; // A voxel's size in x, y and z.
} LsmInfo;

// It refuses a file above 4 GB, whose offsets have wrapped around.
bool lsm_read(const TiffInput *input, TagValues tag, LsmInfo *info, Error *error);

// Takes sizes from the description's calibration and from the directory's resolution, for the axes
// that have none.
bool calibration_apply(TiffLayout *layout, const Calibration *calibration, const TiffInput *input,
                       const TiffDirectory *directory, Error *error);

void calibration_take_ome(TiffLayout *layout, const OmeImage *ome);
void calibration_take_lsm(TiffLayout *layout, const LsmInfo *lsm);

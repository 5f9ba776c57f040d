#include "io/formats/tiff/read/calibration.h"

#include <math.h>
#include <string.h>

// The places of the fields that we need in Zeiss's CZ_LSMINFO, and its scans of planes in x and y.
enum { LSM_SLICES = 16, LSM_FRAMES = 24, LSM_VOXEL_SIZE = 40, LSM_SCAN_TYPE = 88, LSM_BYTES = 90 };
enum { SCAN_STACK = 0, SCAN_PLANE_IN_TIME = 3, SCAN_STACK_IN_TIME = 6 };

bool lsm_read(const TiffInput *input, TagValues tag, LsmInfo *info, Error *error) {
    if (input->file->size > UINT32_MAX)
        return error_refuse(error,
                            "'%s' is an LSM file above 4 GB, which volproc cannot read; save it "
                            "again as a BigTIFF, with tifffile",
                            input->file->path);
    uint8_t bytes[LSM_BYTES];
    if (!tiff_read_bytes(input, bytes, sizeof bytes, tag.offset, "the end of its LSM tag", error))
        return false;
    uint64_t scan = tiff_number(input, bytes + LSM_SCAN_TYPE, 2);
    if (scan != SCAN_STACK && scan != SCAN_PLANE_IN_TIME && scan != SCAN_STACK_IN_TIME)
        return true;
    info->slices = max_i64(1, (int32_t)tiff_number(input, bytes + LSM_SLICES, 4));
    info->frames = max_i64(1, (int32_t)tiff_number(input, bytes + LSM_FRAMES, 4));
    for (int i = 0; i < 3; i++) {
        uint64_t bits = tiff_number(input, bytes + LSM_VOXEL_SIZE + 8 * i, 8);
        memcpy(&info->metres[i], &bits, sizeof bits);
    }
    return true;
}

static void calibrate(Axis *axis, double size, Unit unit, double zero_index) {
    if (!axis || axis->size > 0 || !(size > 0))
        return;
    axis_set_size(axis, size, unit);
    axis_set_origin(axis, 0 - zero_index * size);
}

// A size in z or t belongs to the axis of that name. Failing that, it goes to an unnamed axis of
// pages, or else to the axis that a stack of such files would add, and gives that axis its name.
static void calibrate_outer(TiffLayout *layout, const char *name, double size, Unit unit,
                            double zero_index) {
    Axis *axis = layout_named_axis(layout, name), *all = layout->axes.axis;
    int first = AXES - layout->shape.rank;
    if (!axis && size > 0 && first > 0 && first < AXES) {
        axis = &all[all[first].name[0] ? first - 1 : first];
        if (axis->name[0] || axis->size > 0)
            return;
        *axis = axis_named(name);
    }
    calibrate(axis, size, unit, zero_index);
}

// An absent unit means inches. Codes 4 and 5 are DNG's, which tifffile also writes.
static Unit resolution_unit(int64_t code) {
    static const Unit UNITS[] = {UNIT_INCH,       UNIT_UNKNOWN,    UNIT_INCH,
                                 UNIT_CENTIMETER, UNIT_MILLIMETER, UNIT_MICROMETER};
    return code < COUNT_OF(UNITS) ? UNITS[code] : UNIT_UNKNOWN;
}

// Programs that know no size write one of these, since baseline TIFF demands a resolution.
static bool is_placeholder(double pixels, Unit unit) {
    return (pixels == 1 && (unit == UNIT_UNKNOWN || unit == UNIT_INCH)) ||
           (unit == UNIT_INCH && (pixels == 72 || pixels == 96));
}

// A resolution is a fraction, of pixels over units. The description's unit comes before the tag's.
static bool apply_resolution(Axis *axis, const TiffInput *input, TagValues tag, Unit tag_unit,
                             Unit described_unit, double zero_index, Error *error) {
    uint8_t fraction[8];
    if (tag.count == 0)
        return true;
    if (!tiff_read_bytes(input, fraction, sizeof fraction, tag.offset, "its resolution", error))
        return false;
    double pixels = (double)tiff_number(input, fraction, 4);
    double units = (double)tiff_number(input, fraction + 4, 4);
    bool is_described = described_unit != UNIT_UNKNOWN;
    if (pixels > 0 && units > 0 && (is_described || !is_placeholder(pixels / units, tag_unit)))
        calibrate(axis, units / pixels, is_described ? described_unit : tag_unit, zero_index);
    return true;
}

bool calibration_apply(TiffLayout *layout, const Calibration *calibration, const TiffInput *input,
                       const TiffDirectory *directory, Error *error) {
    const double *zero = calibration->zero_index;
    Unit unit = resolution_unit(directory->resolution_unit);
    calibrate_outer(layout, "z", calibration->z_size, calibration->z_unit, zero[2]);
    calibrate_outer(layout, "t", calibration->time_size, calibration->time_unit, NAN);
    return apply_resolution(layout_page_axis(layout, PAGE_X), input, directory->resolution[0], unit,
                            calibration->x_unit, zero[0], error) &&
           apply_resolution(layout_page_axis(layout, PAGE_Y), input, directory->resolution[1], unit,
                            calibration->y_unit, zero[1], error);
}

void calibration_take_ome(TiffLayout *layout, const OmeImage *ome) {
    *layout_page_axis(layout, PAGE_X) = ome->axis[OME_X];
    *layout_page_axis(layout, PAGE_Y) = ome->axis[OME_Y];
    calibrate_outer(layout, "z", ome->axis[OME_Z].size, ome->axis[OME_Z].unit, NAN);
}

// An LSM file's samples are its channels.
void calibration_take_lsm(TiffLayout *layout, const LsmInfo *lsm) {
    Axis *axes[] = {layout_page_axis(layout, PAGE_X), layout_page_axis(layout, PAGE_Y),
                    layout_named_axis(layout, "z")};
    for (int i = 0; i < COUNT_OF(axes); i++)
        calibrate(axes[i], 1e6 * lsm->metres[i], UNIT_MICROMETER, NAN);
    Axis *samples = layout_named_axis(layout, "s");
    if (samples)
        *samples = axis_named("c");
}

// ImageJ's description is lines of key=value. The pixel's width and height are not among them, but
// in the resolution tags.
#include "io/formats/tiff/write/descriptions.h"

#include <inttypes.h>
#include <string.h>

bool imagej_can_describe(const DescribedImage *image) {
    const char *rest = "tzcyxs";
    for (int axis = AXES - image->shape.rank; axis < AXES; axis++) {
        const char *name = image->axes.axis[axis].name;
        rest = strlen(name) == 1 ? strchr(rest, name[0]) : NULL;
        if (!rest)
            return false;
        rest++;
    }
    return tiff_imagej_holds(image->type, image->page.samples) &&
           axes_find(&image->axes, "y") == image->page.y_axis &&
           axes_find(&image->axes, "x") == image->page.y_axis + 1;
}

// The resolution tags are ratios of 32-bit numbers, which could not hold an atom in metres.
Unit imagej_length_unit(const DescribedImage *image) {
    static const char *const names[] = {"x", "y", "z"};
    for (int i = 0; i < COUNT_OF(names); i++) {
        Axis axis = image_axis(image, names[i]);
        if (axis.size > 0 && unit_is_length(axis.unit))
            return axis.size > 1e-8 && axis.size < 1e8 ? axis.unit : UNIT_MICROMETER;
    }
    return UNIT_UNKNOWN;
}

static void print_counts(const DescribedImage *image, FILE *out) {
    static const char *const names[] = {"c", "z", "t"}, *const keys[] = {"channels", "slices",
                                                                         "frames"};
    int64_t images = image_page_count(image);
    fprintf(out, "images=%" PRId64 "\n", images);
    for (int i = 0; i < COUNT_OF(names); i++)
        if (image_length(image, names[i]) > 1)
            fprintf(out, "%s=%" PRId64 "\n", keys[i], image_length(image, names[i]));
    if (image_length(image, "z") < images)
        fputs("hyperstack=true\n", out);
    if (image_length(image, "c") > 1 && image->page.samples == 1)
        fputs("mode=grayscale\n", out);
}

// An axis that has no length in the file's unit says so, or ImageJ would take it to have one.
static void print_units(const DescribedImage *image, FILE *out) {
    static const char *const names[] = {"x", "y", "z"}, *const keys[] = {"unit", "yunit", "zunit"};
    Unit common = imagej_length_unit(image);
    const char *x_unit = NULL;
    for (int i = 0; i < COUNT_OF(names); i++) {
        Axis axis = image_axis(image, names[i]);
        bool has_length = axis.size > 0 && unit_is_length(axis.unit);
        const char *unit = has_length ? unit_text(common, SPELLING_IMAGEJ) : "pixel";
        if (i == 0 || (axis.name[0] && strcmp(unit, x_unit) != 0))
            fprintf(out, "%s=%s\n", keys[i], unit);
        x_unit = i == 0 ? unit : x_unit;
    }
}

// ImageJ gives an origin as the index at which the coordinate is zero.
static void print_origin(const DescribedImage *image, const char *name, FILE *out) {
    Axis axis = image_axis(image, name);
    if (axis.has_origin && axis.size > 0)
        fprintf(out, "%sorigin=%.15g\n", name, 0 - axis.origin / axis.size);
}

static void print_calibration(const DescribedImage *image, FILE *out) {
    Axis z = image_axis(image, "z"), t = image_axis(image, "t");
    if (z.size > 0 || image_axis(image, "y").size > 0 || image_axis(image, "x").size > 0)
        print_units(image, out);
    if (z.size > 0)
        fprintf(out, "spacing=%.15g\n",
                unit_is_length(z.unit) ? unit_convert(z.size, z.unit, imagej_length_unit(image))
                                       : z.size);
    if (t.size > 0) // Without a unit, ImageJ would assume seconds.
        fprintf(out, "finterval=%.15g\ntunit=%s\n", t.size,
                unit_is_time(t.unit) ? unit_text(t.unit, SPELLING_IMAGEJ) : "frame");
    print_origin(image, "x", out);
    print_origin(image, "y", out);
    print_origin(image, "z", out);
}

// Readers take any version. This is the one that tifffile gives too.
void imagej_describe(const DescribedImage *image, FILE *out) {
    fputs("ImageJ=1.11a\n", out);
    print_counts(image, out);
    print_calibration(image, out);
}

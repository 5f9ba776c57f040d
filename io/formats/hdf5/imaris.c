#include "io/formats/hdf5/imaris.h"

#include "core/path.h"
#include "io/formats/hdf5/value.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { IMAGE_RANK = 3 };

int imaris_axis(const char *name) {
    char last = name[strlen(name) - 1];
    return LAST_AXIS - (last - (last >= 'X' ? 'X' : '0'));
}

static Path imaris_text(hid_t object, const char *name, Error *error) {
    Arena arena = {0};
    Texts parts = attribute_texts(object, name, &arena, error);
    Path text = {""};
    for (int i = 0; i < parts.count; i++)
        text = path_printf("%s%s", text.text, parts.item[i]);
    arena_free(&arena);
    return text;
}

double imaris_number(hid_t object, const char *name, Error *error) {
    Path text = imaris_text(object, name, error);
    char *end;
    double number = strtod(text.text, &end);
    return end > text.text && *end == '\0' ? number : NAN;
}

// False unless the channel gives three lengths that fit into the stored ones.
static bool lengths_read(hid_t channel, Shape *shape, Error *error) {
    for (int i = 0; i < IMAGE_RANK; i++) {
        double length = imaris_number(channel, path_printf("ImageSize%c", 'X' + i).text, error);
        if (!(length >= 1 && length <= (double)shape->length[LAST_AXIS - i]))
            return false;
        shape->length[LAST_AXIS - i] = (int64_t)length;
    }
    return true;
}

// The extent runs between the outer faces of the end voxels, at every level of resolution.
static void extent_read(hid_t image, const Shape *shape, Axes *axes, Error *error) {
    Path named = imaris_text(image, "Unit", error);
    Unit unit = named.text[0] ? unit_parse(named.text) : UNIT_MICROMETER;
    for (int i = 0; i < IMAGE_RANK; i++) {
        double low = imaris_number(image, path_printf("ExtMin%d", i).text, error);
        double high = imaris_number(image, path_printf("ExtMax%d", i).text, error);
        Axis *axis = &axes->axis[LAST_AXIS - i];
        axis_set_size(axis, (high - low) / (double)shape->length[LAST_AXIS - i], unit);
        if (axis->size > 0)
            axis_set_origin(axis, low + axis->size / 2);
    }
}

// An output of volproc has no padding, and one of release 0.1.0 may have its input's lengths.
bool imaris_describe(hid_t dataset, Shape *shape, Axes *axes, Error *error) {
    Path path = {""};
    (void)H5Iget_name(dataset, path.text, sizeof path.text);
    if (shape->rank != IMAGE_RANK || strcmp(basename(path.text), "Data") != 0)
        return false;
    hid_t channel = H5Gopen2(dataset, path_folder(path.text).text, H5P_DEFAULT);
    Shape unpadded = *shape;
    bool is_image = channel >= 0 && lengths_read(channel, &unpadded, error) &&
                    (H5Aexists(dataset, "volproc_job") <= 0 ||
                     extent_voxels(unpadded.length) == extent_voxels(shape->length));
    hdf5_release(channel);
    if (!is_image)
        return false;
    *shape = unpadded;
    *axes = axes_from_letters("zyx");
    hid_t image = H5Gopen2(dataset, IMARIS_IMAGE_GROUP, H5P_DEFAULT);
    if (image >= 0)
        extent_read(image, shape, axes, error);
    hdf5_release(image);
    return true;
}

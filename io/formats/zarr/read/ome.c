#include "io/formats/zarr/read/ome.h"

#include <math.h>
#include <string.h>

// From version 0.5 on, all of OME's attributes are under one key.
static const json_t *ome_attribute(const json_t *attributes, const char *key) {
    const json_t *value = json_object_get(json_object_get(attributes, "ome"), key);
    return value ? value : json_object_get(attributes, key);
}

static const json_t *transformations_of(const json_t *object) {
    return json_object_get(object, "coordinateTransformations");
}

// A level without a scale counts as coarser than any other.
static double voxel_volume(const json_t *level) {
    const json_t *scale = json_object_get(json_array_get(transformations_of(level), 0), "scale");
    double volume = scale ? 1 : INFINITY;
    for (size_t i = 0; i < json_array_size(scale); i++) {
        double size = fabs(json_number_value(json_array_get(scale, i)));
        volume *= size > 0 ? size : 1;
    }
    return volume;
}

// The finest level should be listed first, but where scales say otherwise they count.
const char *ome_finest_level(const json_t *attributes) {
    const json_t *image = json_array_get(ome_attribute(attributes, "multiscales"), 0);
    const json_t *levels = json_object_get(image, "datasets"), *finest = json_array_get(levels, 0);
    double least = voxel_volume(finest);
    for (size_t i = 1; isfinite(least) && i < json_array_size(levels); i++) {
        double volume = voxel_volume(json_array_get(levels, i));
        finest = volume < least ? json_array_get(levels, i) : finest;
        least = fmin(least, volume);
    }
    return json_string_value(json_object_get(finest, "path"));
}

bool ome_wraps_images(const json_t *attributes) {
    return ome_attribute(attributes, "bioformats2raw.layout") != NULL;
}

bool ome_describes(const json_t *attributes) {
    return ome_attribute(attributes, "multiscales") || ome_wraps_images(attributes) ||
           ome_attribute(attributes, "plate") || ome_attribute(attributes, "well");
}

static Axis read_axis(const json_t *entry) {
    if (json_is_string(entry))
        return axis_named(json_string_value(entry));
    Axis axis = axis_named(document_text(entry, "name"));
    const char *type = document_text(entry, "type");
    if (*type)
        axis.kind = strcmp(type, "space") == 0     ? AXIS_SPACE
                    : strcmp(type, "time") == 0    ? AXIS_TIME
                    : strcmp(type, "channel") == 0 ? AXIS_CHANNEL
                                                   : AXIS_OTHER;
    axis.unit = unit_parse(document_text(entry, "unit"));
    return axis;
}

// Versions 0.1 and 0.2 always have the same five axes, and 0.3 gives bare names.
static bool read_names(const json_t *entries, int rank, Axes *axes) {
    if (!entries && rank == 5)
        *axes = axes_from_letters("tczyx");
    if (!entries)
        return true;
    if (json_array_size(entries) != (size_t)rank)
        return false;
    for (int i = 0; i < rank; i++)
        axes->axis[AXES - rank + i] = read_axis(json_array_get(entries, (size_t)i));
    return true;
}

// From indices to positions, along each of the user's axes.
typedef struct {
    double scale[AXES], shift[AXES];
    bool is_given;
} LevelPlacement;

static bool apply_transformation(const json_t *transformation, int rank,
                                 LevelPlacement *placement) {
    const char *type = document_text(transformation, "type");
    const json_t *amounts = json_object_get(transformation, type);
    bool scales = strcmp(type, "scale") == 0;
    if (!scales && strcmp(type, "translation") != 0)
        return strcmp(type, "identity") == 0;
    bool ok = json_array_size(amounts) == (size_t)rank;
    for (int i = 0; ok && i < rank; i++) {
        const json_t *entry = json_array_get(amounts, (size_t)i);
        double amount = json_is_number(entry) ? json_number_value(entry) : NAN;
        placement->scale[i] *= scales ? amount : 1;
        placement->shift[i] = scales ? placement->shift[i] * amount : placement->shift[i] + amount;
    }
    placement->is_given = true;
    return ok;
}

static bool apply_all(const json_t *transformations, int rank, LevelPlacement *placement) {
    for (size_t i = 0; i < json_array_size(transformations); i++)
        if (!apply_transformation(json_array_get(transformations, i), rank, placement))
            return false;
    return true;
}

// A level's own transformations come first, and then those of the whole image. Channels must have
// a scale too, which means nothing.
static bool read_level(const json_t *image, const json_t *level, int rank, Axes *axes) {
    LevelPlacement placement = {.scale = {1, 1, 1, 1, 1, 1}};
    if (!read_names(json_object_get(image, "axes"), rank, axes) ||
        !apply_all(transformations_of(level), rank, &placement) ||
        !apply_all(transformations_of(image), rank, &placement))
        return false;
    for (int i = 0; placement.is_given && i < rank; i++) {
        Axis *axis = &axes->axis[AXES - rank + i];
        if (axis->kind == AXIS_CHANNEL)
            continue;
        axis_set_size(axis, placement.scale[i], axis->unit);
        if (axis->size > 0)
            axis_set_origin(axis, placement.shift[i]);
    }
    return true;
}

static bool is_same_path(const char *listed, const char *path) {
    listed += strncmp(listed, "./", 2) == 0 ? 2 : strspn(listed, "/");
    size_t length = strlen(path);
    return strncmp(listed, path, length) == 0 && !listed[length + strspn(listed + length, "/")];
}

LevelReading ome_read_axes(const json_t *attributes, const char *path, int rank, Axes *axes) {
    const json_t *images = ome_attribute(attributes, "multiscales");
    for (size_t i = 0; i < json_array_size(images); i++) {
        const json_t *image = json_array_get(images, i);
        const json_t *levels = json_object_get(image, "datasets");
        for (size_t j = 0; j < json_array_size(levels); j++) {
            const json_t *level = json_array_get(levels, j);
            if (is_same_path(document_text(level, "path"), path))
                return read_level(image, level, rank, axes) ? LEVEL_READ : LEVEL_UNCLEAR;
        }
    }
    return LEVEL_UNLISTED;
}

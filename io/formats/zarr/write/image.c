#include "io/formats/zarr/write/image.h"

#include "io/array/write/appender.h"
#include "io/formats/zarr/write/metadata.h"
#include "io/formats/zarr/write/writing.h"

// An axis of unknown size is measured in voxels, and so has no unit.
static json_t *list_axes(const ArraySpec *finest) {
    json_t *list = json_array();
    for (int i = AXES - finest->shape.rank; i < AXES; i++) {
        const Axis *axis = &finest->axes.axis[i];
        const char *type = axis->kind == AXIS_TIME      ? "time"
                           : axis->kind == AXIS_CHANNEL ? "channel"
                                                        : "space";
        const char *unit = axis->size > 0 ? unit_text(axis->unit, SPELLING_NAME) : NULL;
        list = array_with(list,
                          json_pack("{ss ss ss*}", "name", axis->name, "type", type, "unit", unit));
    }
    return list;
}

// Each level gets its own translation, since some viewers ignore one of the whole image.
static json_t *describe_level(const ArraySpec *level) {
    json_t *scale = json_array(), *translation = json_array();
    for (int i = AXES - level->shape.rank; i < AXES; i++) {
        const Axis *axis = &level->axes.axis[i];
        scale = array_with(scale, json_real(axis->size > 0 ? axis->size : 1));
        translation = array_with(translation, json_real(axis->origin));
    }
    return json_pack("{ss s[{ss so} {ss so}]}", "path", level->dataset, //
                     "coordinateTransformations",                       //
                     "type", "scale", "scale", scale,                   //
                     "type", "translation", "translation", translation);
}

static json_t *image_attributes(const OutputSpec *spec) {
    json_t *levels = json_array();
    for (int i = 0; i < spec->array_count; i++)
        levels = array_with(levels, describe_level(&spec->arrays[i]));
    json_t *image = json_pack("{so so}", "axes", list_axes(&spec->arrays[0]), "datasets", levels);
    if (spec->arrays[0].storage.zarr_version == 2)
        return json_pack("{s[o]}", "multiscales",
                         object_with(image, "version", json_string("0.4")));
    return json_pack("{s{ss s[o]}}", "ome", "version", "0.5", "multiscales", image);
}

static bool describe_image(const OutputSpec *spec, const char *folder, Error *error) {
    const ArraySpec *finest = &spec->arrays[0];
    for (int i = 0; i < spec->array_count; i++) // The group says what their axes mean.
        if (!zarr_describe_array(&spec->arrays[i], folder, json_object(), error))
            return false;
    return zarr_describe_group(folder, finest->storage.zarr_version,
                               zarr_with_provenance(image_attributes(spec), finest), error);
}

static const FolderWriting image_folder_writing = {ZARR_FILES, .describe = describe_image};
const FormatWriting ome_zarr_writing = {.put = appender_put, .folder = &image_folder_writing};

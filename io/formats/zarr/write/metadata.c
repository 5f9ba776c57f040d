#include "io/formats/zarr/write/metadata.h"

#include "core/axes_json.h"
#include "core/version.h"
#include "io/file/file.h"
#include "io/file/transfer.h"
#include "io/formats/zarr/write/codec_list.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

// Takes over the document.
static bool save(json_t *document, const char *folder, const char *name, Error *error) {
    Path path = path_printf("%s/%s", folder, name);
    char *text = json_text(document, JSON_INDENT(2));
    if (!text)
        return error_fail(error, "out of host memory for '%s'; ask for more", path.text);
    int file = file_open(path.text, O_WRONLY | O_CREAT | O_TRUNC, error);
    bool ok = file >= 0 && transfer_write(file, text, (int64_t)strlen(text), 0, path.text, error);
    free(text);
    return file_close(file, ok, path.text, error);
}

static bool holds_bools(const ArraySpec *array) {
    const MetadataSpec *metadata = array->metadata;
    return metadata && metadata->keeps_labels && metadata->input->label == LABEL_BOOL;
}

// Chunks that are left out read as this.
static json_t *fill_value(const ArraySpec *array) {
    if (holds_bools(array))
        return json_false();
    return dtype_is_float(array->type) ? json_real(0) : json_integer(0);
}

// NumPy's code for the type, such as "<u2".
static json_t *type_code(const ArraySpec *array) {
    int size = dtype_size(array->type);
    const char *kind = holds_bools(array)             ? "b"
                       : dtype_is_float(array->type)  ? "f"
                       : dtype_is_signed(array->type) ? "i"
                                                      : "u";
    return json_sprintf("%s%s%d", size == 1 ? "|" : "<", kind, size);
}

// Readers refuse or ignore a list that has a name twice, so only its first axis keeps a name.
static json_t *list_names(const ArraySpec *array, int *named) {
    Axes axes = array->axes;
    axes_name_by_default(&axes, array->shape.rank);
    json_t *names = json_array();
    *named = 0;
    for (int axis = AXES - array->shape.rank; axis < AXES; axis++) {
        const char *name = axes.axis[axis].name;
        bool has_name = *name != '\0';
        for (int earlier = AXES - array->shape.rank; earlier < axis; earlier++)
            has_name = has_name && strcmp(axes.axis[earlier].name, name) != 0;
        names = array_with(names, has_name ? text_json(name) : json_null());
        *named += has_name;
    }
    return names;
}

// Adds the axes' names under `key`, if at least so many have one.
static json_t *with_names(json_t *object, const char *key, const ArraySpec *array, int least) {
    int named = 0;
    json_t *names = list_names(array, &named);
    if (named > 0 && named >= least)
        return object_with(object, key, names);
    json_decref(names);
    return object;
}

json_t *zarr_with_provenance(json_t *attributes, const ArraySpec *array) {
    if (array->metadata)
        attributes = object_with(attributes, "volproc_job", text_json(array->metadata->job_text));
    if (array->metadata && array->metadata->ranges)
        attributes = object_with(attributes, RANGES_ATTRIBUTE,
                                 array_with_ranges(json_array(), array->metadata->ranges));
    return object_with(attributes, "volproc_version", json_string(VOLPROC_VERSION));
}

static bool describe_in_version_3(const ArraySpec *array, json_t *attributes, const char *folder,
                                  Error *error) {
    const Shape *shape = &array->shape;
    json_t *document = json_pack(
        "{si ss so ss s{ss s{so}} s{ss s{ss}} so so so}", "zarr_format", 3, "node_type", "array",
        "shape", zarr_lengths(shape->length, shape->rank), "data_type",
        holds_bools(array) ? "bool" : dtype_name(array->type), "chunk_grid", "name", "regular",
        "configuration", "chunk_shape", zarr_lengths(array->storage.per_file, shape->rank),
        "chunk_key_encoding", "name", "default", "configuration", "separator", "/", "fill_value",
        fill_value(array), "codecs", zarr_codec_list(array), "attributes", attributes);
    return save(with_names(document, "dimension_names", array, 1), folder, "zarr.json", error);
}

// Version 2 has no names for axes, but xarray's attribute for them is widely read.
static bool describe_in_version_2(const ArraySpec *array, json_t *attributes, const char *folder,
                                  Error *error) {
    const Shape *shape = &array->shape;
    json_t *document =
        json_pack("{si so so so so so ss sn ss}", "zarr_format", 2, "shape",
                  zarr_lengths(shape->length, shape->rank), "chunks",
                  zarr_lengths(array->storage.chunk, shape->rank), "dtype", type_code(array),
                  "compressor", zarr_compressor(array), "fill_value", fill_value(array), "order",
                  "C", "filters", "dimension_separator", "/");
    bool saved = save(document, folder, ".zarray", error);
    return save(with_names(attributes, "_ARRAY_DIMENSIONS", array, shape->rank), folder, ".zattrs",
                error) &&
           saved;
}

bool zarr_describe_array(const ArraySpec *array, const char *root, json_t *attributes,
                         Error *error) {
    Path folder = array_folder(array, root);
    return array->storage.zarr_version == 3
               ? describe_in_version_3(array, attributes, folder.text, error)
               : describe_in_version_2(array, attributes, folder.text, error);
}

bool zarr_describe_group(const char *folder, int version, json_t *attributes, Error *error) {
    if (version == 2)
        return save(attributes, folder, ".zattrs", error) &&
               save(json_pack("{si}", "zarr_format", 2), folder, ".zgroup", error);
    return save(
        json_pack("{si ss so}", "zarr_format", 3, "node_type", "group", "attributes", attributes),
        folder, "zarr.json", error);
}

// Neighbours in the list mostly share their groups, which are then described once.
static bool describe_groups_above(const ArraySpec *array, const ArraySpec *previous,
                                  const char *root, Error *error) {
    const char *path = array->dataset;
    for (const char *slash = path; (slash = strchr(slash, '/')); slash++) {
        int length = (int)(slash - path);
        if ((!previous || strncmp(previous->dataset, path, (size_t)length + 1) != 0) &&
            !zarr_describe_group(path_printf("%s/%.*s", root, length, path).text,
                                 array->storage.zarr_version, json_object(), error))
            return false;
    }
    return true;
}

bool zarr_describe_store(const OutputSpec *spec, const char *root, Error *error) {
    const ArraySpec *first = spec->arrays;
    bool ok =
        !first->dataset || zarr_describe_group(root, first->storage.zarr_version,
                                               zarr_with_provenance(json_object(), first), error);
    for (const ArraySpec *array = first; ok && array < first + spec->array_count; array++) {
        json_t *axes = object_with_axes(json_object(), &array->axes, array->shape.rank);
        ok = zarr_describe_array(array, root, zarr_with_provenance(axes, array), error) &&
             (!array->dataset ||
              describe_groups_above(array, array > first ? array - 1 : NULL, root, error));
    }
    return ok;
}

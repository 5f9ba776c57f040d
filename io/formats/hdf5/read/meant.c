#include "io/formats/hdf5/read/meant.h"

#include "io/formats/hdf5/axis_attributes.h"
#include "io/formats/hdf5/imaris.h"
#include "io/formats/hdf5/meaning_attributes.h"
#include "io/formats/hdf5/netcdf_layout.h"
#include "io/formats/hdf5/stored_sign.h"
#include "io/formats/hdf5/value.h"

// MATLAB stores an empty array as the list of its lengths.
static bool check_not_empty(hid_t dataset, const Source *source, Error *error) {
    double is_empty = 0;
    attribute_numbers(dataset, "MATLAB_empty", &is_empty, 1);
    return is_empty == 0 ||
           error_refuse(error,
                        "'%s' in '%s' is an empty MATLAB array, which stores only its lengths; "
                        "choose a variable that has values",
                        source->dataset, source->path);
}

// netCDF stores a dimension that has no coordinates as a dataset that was never written.
static bool check_not_placeholder(hid_t dataset, const Source *source, Error *error) {
    return !netcdf_is_placeholder(dataset) ||
           error_refuse(error,
                        "'%s' in '%s' is the placeholder of a netCDF dimension, and has no values; "
                        "choose a variable",
                        source->dataset, source->path);
}

bool meant_read(Catalog *catalog, hid_t dataset, Source *source, Error *error) {
    if (!check_not_empty(dataset, source, error) || !check_not_placeholder(dataset, source, error))
        return false;
    source->has_other_sign = source->label == LABEL_NONE &&
                             stored_sign_meant_type(dataset, source->type, error) != source->type;
    Shape image = source->shape;
    imaris_describe(dataset, &image, &source->axes, error);
    for (int axis = 0; axis < AXES; axis++)
        source->padding[axis] = source->shape.length[axis] - image.length[axis];
    return axis_attributes_read(dataset, &image, &source->axes, error) &&
           (!source->is_member ||
            meaning_attributes_read(dataset, &source->meanings, &catalog->arena, error));
}

// Our own reading of contiguous voxels takes its strides from the shape, so HDF5 must read those.
void meant_remove_padding(Source *source) {
    for (int axis = 0; axis < AXES; axis++) {
        source->shape.length[axis] -= source->padding[axis];
        if (source->padding[axis] > 0 && source->kind == SOURCE_CONTIGUOUS)
            source->kind = SOURCE_LIBRARY;
    }
}

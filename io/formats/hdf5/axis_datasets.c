#include "io/formats/hdf5/axis_datasets.h"

#include "io/formats/hdf5/netcdf_layout.h"
#include "io/formats/hdf5/nexus_layout.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

// Every rank reads the positions when the dataset is opened, so longer lists are left alone.
enum { MOST_POSITIONS = 1 << 20 };

static void names_read_listed(hid_t object, int rank, Axis *axes, Arena *arena, Error *error) {
    Texts names = nexus_listed_axes(object, rank, arena, error);
    for (int i = 0; names.count == rank && i < rank; i++)
        axes[i] = axis_named(strcmp(names.item[i], ".") == 0 ? NULL : names.item[i]);
}

static void names_read_numbered(hid_t group, const Shape *shape, Axis *axes, Arena *arena,
                                Error *error) {
    const int64_t *lengths = shape->length + AXES - shape->rank;
    for (const NumberedAxis *axis = nexus_numbered_axes(group, lengths, shape->rank, arena, error);
         axis; axis = axis->next)
        if (axis->is_primary || !axes[axis->dimension].name[0])
            axes[axis->dimension] = axis_named(axis->name);
}

// A scale's NAME attribute serves where it can, since HDF5 searches the whole file for its path.
static void names_read_scales(hid_t dataset, int rank, Axis *axes, Arena *arena, Error *error) {
    Hdf5Value list = {0};
    hid_t references = H5Aexists(dataset, "DIMENSION_LIST") > 0 ? H5Tvlen_create(H5T_STD_REF_OBJ)
                                                                : H5I_INVALID_HID;
    bool is_list = references >= 0 &&
                   hdf5_value_read_attribute(dataset, "DIMENSION_LIST", &list, error) &&
                   list.count == (size_t)rank && H5Tequal(list.type, references) > 0;
    for (int i = 0; is_list && i < rank; i++) {
        hvl_t scales;
        memcpy(&scales, list.data + (size_t)i * list.size, sizeof scales);
        hid_t scale = scales.len > 0 ? H5Rdereference2(dataset, H5P_DEFAULT, H5R_OBJECT, scales.p)
                                     : H5I_INVALID_HID;
        const char *name = scale < 0 ? NULL : attribute_text(scale, "NAME", arena, error);
        char path[PATH_MAX] = "";
        if (netcdf_is_placeholder(scale))
            name = H5Iget_name(scale, path, sizeof path) > 0 ? basename(path) : NULL;
        if (name && name[0])
            axes[i] = axis_named(name);
        hdf5_release(scale);
    }
    hdf5_value_free(&list);
    hdf5_release(references);
}

// The step between positions, or NaN unless each is within a thousandth of a step of its place.
static double even_step(const double *positions, int64_t count) {
    double step = (positions[count - 1] - positions[0]) / (double)(count - 1);
    for (int64_t i = 1; i < count; i++)
        if (!(fabs(positions[i] - positions[0] - (double)i * step) <= 1e-3 * fabs(step)))
            return NAN;
    return step;
}

// Positions that are packed into smaller numbers do not mean what they say.
static bool holds_plain_positions(hid_t dataset, int64_t length) {
    hid_t space = H5Dget_space(dataset);
    bool fits = space >= 0 && H5Sget_simple_extent_npoints(space) == length;
    hdf5_release(space);
    return fits && H5Aexists(dataset, "scale_factor") == 0 && H5Aexists(dataset, "add_offset") == 0;
}

static void positions_read(hid_t group, int64_t length, Axis *axis, Arena *arena, Error *error) {
    if (!axis->name[0] || length < 2 || length > MOST_POSITIONS ||
        H5Lexists(group, axis->name, H5P_DEFAULT) <= 0)
        return;
    hid_t dataset = H5Dopen2(group, axis->name, H5P_DEFAULT);
    Unit unit = unit_parse(dataset < 0 ? NULL : attribute_text(dataset, "units", arena, error));
    double *positions = unit != UNIT_UNKNOWN && holds_plain_positions(dataset, length)
                            ? memory_new((size_t)length, sizeof *positions, error)
                            : NULL;
    if (positions &&
        H5Dread(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, positions) >= 0) {
        double step = even_step(positions, length);
        axis_set_size(axis, fabs(step), isnan(step) ? UNIT_UNKNOWN : unit);
        axis_set_origin(axis, step > 0 ? positions[0] : NAN);
    }
    free(positions);
    hdf5_release(dataset);
}

void axis_datasets_read(hid_t group, const char *name, hid_t dataset, const Shape *shape,
                        Axes *axes, Arena *arena, Error *error) {
    int rank = shape->rank;
    Axis *first = axes->axis + AXES - rank;
    const char *signal = attribute_text(group, "signal", arena, error);
    bool is_signal =
        signal ? strcmp(signal, name) == 0 : nexus_number(dataset, "signal", arena, error) == 1;
    if (is_signal && H5Aexists(group, "axes") == 0)
        names_read_numbered(group, shape, first, arena, error);
    names_read_listed(dataset, rank, first, arena, error);
    if (is_signal)
        names_read_listed(group, rank, first, arena, error);
    names_read_scales(dataset, rank, first, arena, error);
    for (int axis = AXES - rank; axis < AXES; axis++)
        positions_read(group, shape->length[axis], &axes->axis[axis], arena, error);
}

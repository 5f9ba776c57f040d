#include "io/formats/hdf5/axis_attributes.h"

#include "core/path.h"
#include "io/formats/hdf5/axis_datasets.h"

#include <math.h>
#include <string.h>

static const char LABELS[] = "DIMENSION_LABELS", ELEMENT_SIZES[] = "element_size_um",
                  KINDS[] = "volproc_axis_kinds", SIZES[] = "volproc_axis_sizes",
                  ORIGINS[] = "volproc_axis_origins", UNITS[] = "volproc_axis_units";

void element_sizes_apply(const double *sizes, int count, Axes *axes) {
    for (int i = LAST_AXIS; i >= 0 && count > 0; i--) {
        Axis *axis = &axes->axis[i];
        if (!axis_may_be_space(axis))
            continue;
        // An axis that has this size already keeps the unit in which it was given.
        Axis listed = axis_in_unit(axis, UNIT_MICROMETER);
        double old = listed.size;
        axis_set_size(&listed, sizes[--count], UNIT_MICROMETER);
        if (listed.size > 0 && !sizes_match(listed.size, old))
            *axis = listed;
    }
}

int element_sizes_list(const Axes *axes, int rank, double sizes[AXES]) {
    int count = 0;
    for (const Axis *axis = axes->axis + AXES - rank; axis < axes->axis + AXES; axis++) {
        if (!axis_may_be_space(axis) || (count == 0 && axis->kind != AXIS_SPACE))
            continue;
        sizes[count] = axis_in_unit(axis, UNIT_MICROMETER).size;
        if (sizes[count++] == 0)
            return 0;
    }
    return count;
}

static void read_labels(hid_t dataset, int rank, Axis *axes, Arena *arena, Error *error) {
    Texts labels = attribute_texts(dataset, LABELS, arena, error);
    for (int i = 0; labels.count == rank && i < rank; i++)
        if (labels.item[i][0])
            axes[i] = axis_renamed(&axes[i], labels.item[i]);
}

static void read_own(hid_t dataset, int rank, Axis *axes, Arena *arena, Error *error) {
    double sizes[AXES], origins[AXES];
    Texts kinds = attribute_texts(dataset, KINDS, arena, error);
    Texts units = attribute_texts(dataset, UNITS, arena, error);
    if (kinds.count != rank || units.count != rank ||
        attribute_numbers(dataset, SIZES, sizes, AXES) != rank ||
        attribute_numbers(dataset, ORIGINS, origins, AXES) != rank)
        return;
    for (int i = 0; i < rank; i++) {
        AxisKind kind = axis_kind_parse(kinds.item[i]);
        if (kind != AXIS_UNKNOWN)
            axes[i].kind = kind;
        axis_set_size(&axes[i], sizes[i], unit_parse(units.item[i]));
        axis_set_origin(&axes[i], origins[i]);
    }
}

// element_size_um comes last and wins, since another program may have changed it and copied the
// rest. It may also be on the group that holds the dataset.
static void read_all(hid_t group, const char *name, hid_t dataset, const Shape *shape, Axes *axes,
                     Error *error) {
    Arena arena = {0};
    Axis *first = axes->axis + AXES - shape->rank;
    if (!axis_attributes_exist(dataset))
        axis_datasets_read(group, name, dataset, shape, axes, &arena, error);
    read_labels(dataset, shape->rank, first, &arena, error);
    read_own(dataset, shape->rank, first, &arena, error);
    arena_free(&arena);
    double sizes[AXES];
    int count = attribute_numbers(dataset, ELEMENT_SIZES, sizes, AXES);
    if (count == 0)
        count = attribute_numbers(group, ELEMENT_SIZES, sizes, AXES);
    element_sizes_apply(sizes, count, axes);
}

bool axis_attributes_read(hid_t dataset, const Shape *shape, Axes *axes, Error *error) {
    Path path = {""};
    (void)H5Iget_name(dataset, path.text, sizeof path.text); // Without it, the group is unknown.
    hid_t group = H5Gopen2(dataset, path_folder(path.text).text, H5P_DEFAULT);
    read_all(group < 0 ? dataset : group, basename(path.text), dataset, shape, axes, error);
    hdf5_release(group);
    return error->status == STATUS_DONE;
}

bool axis_attributes_exist(hid_t dataset) {
    return H5Aexists(dataset, KINDS) > 0;
}

bool axis_attributes_write(hid_t dataset, int rank, const Axes *axes, Text *cause) {
    if (rank == 0 || !axes_are_known(axes))
        return true;
    const char *names[AXES], *kinds[AXES], *units[AXES];
    double sizes[AXES], origins[AXES], listed[AXES];
    bool has_names = false;
    for (int i = 0; i < rank; i++) {
        const Axis *axis = &axes->axis[AXES - rank + i];
        has_names |= axis->name[0] != '\0';
        names[i] = axis->name;
        kinds[i] = axis->kind == AXIS_UNKNOWN ? "" : axis_kind_name(axis->kind);
        units[i] = axis->unit == UNIT_UNKNOWN ? "" : unit_text(axis->unit, SPELLING_NAME);
        sizes[i] = axis->size > 0 ? axis->size : NAN;
        origins[i] = axis->has_origin ? axis->origin : NAN;
    }
    int count = element_sizes_list(axes, rank, listed);
    return (!has_names || attribute_write_texts(dataset, LABELS, names, rank, cause)) &&
           (count == 0 || attribute_write_numbers(dataset, ELEMENT_SIZES, listed, count, cause)) &&
           attribute_write_texts(dataset, KINDS, kinds, rank, cause) &&
           attribute_write_texts(dataset, UNITS, units, rank, cause) &&
           attribute_write_numbers(dataset, SIZES, sizes, rank, cause) &&
           attribute_write_numbers(dataset, ORIGINS, origins, rank, cause);
}

#include "src/steps/axes.h"

#include "src/job/limits.h"

bool axis_read(const Value *value, const Shape *shape, int *axis, Error *error) {
    int written = (int)value->number;
    if (shape->rank == 0)
        return value_refuse(value, error,
                            "the data here is a single number, with no axis %d; remove the step",
                            written);
    if (written < -shape->rank || written >= shape->rank)
        return value_refuse(value, error,
                            "there is no axis %d in data of shape %s; use 0 to %d, or -1 to -%d "
                            "to count from the end",
                            written, shape_text(shape).text, shape->rank - 1, shape->rank);
    *axis = written < 0 ? AXES + written : shape_first_axis(shape) + written;
    return true;
}

static bool refuse_repeat(const Value *list, int first, int second, Error *error) {
    return value_refuse(list, error, "'%s' names one axis twice, as %d and %d; name it once",
                        list->key, (int)list_integer(list, first), (int)list_integer(list, second));
}

bool axes_read(const Value *list, const Shape *shape, int axes[AXES], Error *error) {
    for (int i = 0; i < list_count(list); i++) {
        if (!axis_read(list_at(list, i), shape, &axes[i], error))
            return false;
        for (int earlier = 0; earlier < i; earlier++)
            if (axes[earlier] == axes[i])
                return refuse_repeat(list, earlier, i, error);
    }
    return true;
}

bool axes_check_distinct(const Value *list, Error *error) {
    for (int i = 0; i < list_count(list); i++)
        for (int earlier = 0; earlier < i; earlier++)
            if (list_integer(list, earlier) == list_integer(list, i))
                return refuse_repeat(list, earlier, i, error);
    return true;
}

bool axes_read_plane(const Value *step, const Shape *shape, int axes[AXES], Error *error) {
    axes[0] = LAST_AXIS - 1;
    axes[1] = LAST_AXIS;
    return shape_check_rank(shape, step, 2, error) &&
           axes_read(table_find(step, "axes"), shape, axes, error);
}

void plane_warn_if_point(const Shape *shape, const int axes[2], Warnings *warnings) {
    if (shape->length[axes[0]] == 1 && shape->length[axes[1]] == 1)
        warnings_add(warnings,
                     "the rotation's plane, axes %d and %d of shape %s, is 1 x 1, so nothing "
                     "turns; set 'axes' to the image's axes",
                     axes[0] - shape_first_axis(shape), axes[1] - shape_first_axis(shape),
                     shape_text(shape).text);
}

bool shape_check_rank(const Shape *shape, const Value *value, int count, Error *error) {
    if (count <= shape->rank)
        return true;
    return value_refuse(value, error,
                        "%s needs %d axes, but the data here has %d (shape %s); check the dataset "
                        "and the steps before this one",
                        value->key ? value->key : "this step", count, shape->rank,
                        shape_text(shape).text);
}

bool shape_check_each_axis(const Shape *shape, const Value *list, Error *error) {
    if (list->count == shape->rank)
        return true;
    return value_refuse(list, error,
                        "'%s' has %d items, but the data here has %d axes (shape %s); give one for "
                        "each axis",
                        list->key, list->count, shape->rank, shape_text(shape).text);
}

bool shape_check_size(const Shape *shape, const Value *place, const char *what, Error *error) {
    double voxels = shape_voxels(shape);
    if (voxels == 0)
        return value_refuse(place, error, "%s is empty, with shape %s; it needs at least one voxel",
                            what, shape_text(shape).text);
    if (voxels > (double)MAX_VOXELS)
        return value_refuse(place, error,
                            "%s is too large: shape %s is past the limit of 2^50 voxels; check the "
                            "numbers, or work on a part",
                            what, shape_text(shape).text);
    return true;
}

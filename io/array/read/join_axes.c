#include "io/array/read/join_axes.h"

#include <math.h>
#include <string.h>

// Whether a member starts `voxels` from the join's origin, to a thousandth of a voxel.
static bool starts_at(const Axis *whole, const Axis *member, int64_t voxels) {
    double expected = whole->origin + (double)voxels * whole->size;
    return fabs(member->origin - expected) <= 1e-3 * whole->size;
}

// Returns whether they agree in name and size. Members are often at different places, which only
// leaves the join without an origin. Along the joined axis, each may start where the last one
// ended, `length` voxels on, or count from the same origin again.
static bool axis_merge(Axis *whole, const Axis *member, int64_t length) {
    Axis converted = axis_in_unit(member, whole->unit);
    bool same_name = strcmp(whole->name, member->name) == 0 && whole->kind == member->kind;
    bool same_size = whole->size > 0 ? sizes_match(whole->size, converted.size) : member->size == 0;
    if (!same_name) {
        memset(whole->name, 0, sizeof whole->name);
        if (whole->kind != member->kind)
            whole->kind = AXIS_UNKNOWN;
    }
    if (!same_size)
        axis_set_size(whole, 0, UNIT_UNKNOWN);
    if (!same_size || !(starts_at(whole, &converted, 0) || starts_at(whole, &converted, length)))
        axis_set_origin(whole, NAN);
    return same_name && same_size;
}

// A stack's new axis is unknown, unless its members give a thickness beyond their own axes.
void join_axes_add(Source *whole, const Source *member, int axis, bool is_first) {
    if (is_first) {
        whole->axes = member->axes;
        return;
    }
    for (int i = axis; i < AXES; i++)
        if (!axis_merge(&whole->axes.axis[i], &member->axes.axis[i],
                        i == axis ? whole->shape.length[axis] : 0) &&
            !whole->odd_member)
            whole->odd_member = member->path;
}

// The rotate step, in a plane of two axes or about any direction. It works out a Transform.
#include "src/steps/resample.h"

#include <math.h>

typedef struct {
    double cosine, sine;
} Angle;

// Whole quarter turns are taken off first, so that they are exact.
static Angle angle_from_degrees(double degrees) {
    int quarters;
    double rest = remquo(fmod(degrees, 360), 90, &quarters) * (M_PI / 180);
    Angle angle = {cos(rest), sin(rest)};
    for (int i = 0; i < (quarters + 4) % 4; i++)
        angle = (Angle){-angle.sine, angle.cosine};
    return angle;
}

static bool transform_in_plane(Transform *transform, Flow *flow, const Value *step, Angle angle,
                               Error *error) {
    int axes[AXES];
    if (!axes_read_plane(step, &flow->shape, axes, error))
        return false;
    plane_warn_if_point(&flow->shape, axes, flow->lowering->warnings);
    int slow = (int)min_i64(axes[0], axes[1]), fast = (int)max_i64(axes[0], axes[1]);
    *transform =
        (Transform){.count = 2,
                    .axis = {slow, fast},
                    .matrix = {{angle.cosine, angle.sine}, {-angle.sine, angle.cosine}},
                    .length = {(double)flow->shape.length[slow], (double)flow->shape.length[fast]}};
    return true;
}

static double direction_largest(const Value *about) {
    return fmax(fabs(list_number(about, 0)),
                fmax(fabs(list_number(about, 1)), fabs(list_number(about, 2))));
}

// Rodrigues' formula, transposed.
static bool transform_about(Transform *transform, const Shape *shape, const Value *about,
                            Angle angle, Error *error) {
    if (!transform_start(transform, shape, about, 3, error))
        return false;
    double unit[3];
    for (int i = 0; i < 3; i++)
        unit[i] = list_number(about, i) / direction_largest(about);
    double norm = sqrt(unit[0] * unit[0] + unit[1] * unit[1] + unit[2] * unit[2]);
    for (int i = 0; i < 3; i++)
        unit[i] /= norm;
    for (int row = 0; row < 3; row++) {
        int next = (row + 1) % 3, other = (row + 2) % 3;
        double along = unit[row] * unit[row], across = unit[row] * unit[next] * (1 - angle.cosine);
        transform->matrix[row][row] = along + (1 - along) * angle.cosine;
        transform->matrix[row][next] = across + unit[other] * angle.sine;
        transform->matrix[next][row] = across - unit[other] * angle.sine;
    }
    return true;
}

// An axis of one voxel, such as a channel's, turns out of itself and leaves little but the fill.
static void warn_if_flat(const Transform *transform, const Shape *shape, Warnings *warnings) {
    for (int row = 0; row < transform->count; row++) {
        double kept = fabs(transform->matrix[row][row]);
        if (shape->length[transform->axis[row]] == 1 && kept > 1e-12 && kept < 1 - 1e-12) {
            warnings_add(warnings,
                         "the rotation turns axis %d of shape %s, which has length 1, so little "
                         "of the data stays inside; set 'axes' to the image's axes",
                         transform->axis[row] - shape_first_axis(shape), shape_text(shape).text);
            return;
        }
    }
}

static bool rotate_lower(Flow *flow, const Value *step, Error *error) {
    const Value *about = table_find(step, "about");
    Angle angle = angle_from_degrees(table_number(step, "angle", 0));
    Transform transform;
    if (about ? !transform_about(&transform, &flow->shape, about, angle, error)
              : !transform_in_plane(&transform, flow, step, angle, error))
        return false;
    if (about || transform.length[0] > 1 || transform.length[1] > 1)
        warn_if_flat(&transform, &flow->shape, flow->lowering->warnings);
    transform_centre(&transform, &flow->shape, table_integer(step, "reshape", false));
    return flow_resample(flow, &transform, MODE_CONSTANT, error);
}

static bool rotate_check(const Value *step, Error *error) {
    const Value *about = table_find(step, "about");
    if (about && direction_largest(about) == 0)
        return value_refuse(about, error,
                            "'about' is all zeros, which is no direction; write it like about = "
                            "[1, 0, 0]");
    return keys_check_apart(step, "axes", "about", error) && resampling_check(step, error);
}

static const Key rotate_keys[] = {
    {"angle", KEY_NUMBER, .required = true, .example = "30"},
    {"axes", KEY_AXIS, LIST_OF(2, 2), .example = "[1, 2]"},
    {"about", KEY_NUMBER, LIST_OF(3, 3), .example = "[1, 1, 0]"},
    {"reshape", KEY_BOOL, .example = "true"},
    RESAMPLING_KEYS,
    {0},
};

const StepKind step_rotate = {"rotate", STEP_RESAMPLES, .keys = rotate_keys, .check = rotate_check,
                              .lower = rotate_lower};

// The affine step, and its special cases shift and zoom. Each works out a Transform.
#include "src/steps/resample.h"
#include "src/steps/separable.h"
#include "src/steps/warp.h"

#include <math.h>

static void transform_read_matrix(Transform *transform, const Value *matrix) {
    for (int row = 0; row < matrix->count; row++)
        for (int column = 0; column < matrix->count; column++)
            transform->matrix[row][column] = list_number(&matrix->items[row], column);
}

static bool affine_lower(Flow *flow, const Value *step, Error *error) {
    const Value *matrix = table_find(step, "matrix");
    const Value *offset = table_find(step, "offset"), *shape = table_find(step, "shape");
    Transform transform;
    if (!transform_start(&transform, &flow->shape, matrix, matrix->count, error))
        return false;
    transform_read_matrix(&transform, matrix);
    for (int row = 0; row < transform.count; row++) {
        if (offset)
            transform.offset[row] = list_number(offset, row);
        if (shape)
            transform.length[row] = list_number(shape, row);
    }
    if (table_integer(step, "reshape", false))
        transform_centre(&transform, &flow->shape, true);
    return flow_resample(flow, &transform, MODE_CONSTANT, error);
}

static bool matrix_check_square(const Value *matrix, Error *error) {
    for (int row = 0; row < matrix->count; row++)
        if (matrix->items[row].count != matrix->count || matrix->count > MAX_RESAMPLED_AXES)
            return value_refuse(matrix, error,
                                "'matrix' has %d rows, and %d numbers in row %d; make it 2 x 2 or "
                                "3 x 3, and put any translation in 'offset'",
                                matrix->count, matrix->items[row].count, row + 1);
    return true;
}

static bool list_check_one_a_row(const Value *list, const Value *matrix, Error *error) {
    if (!list || list->kind != VALUE_LIST || list->count == matrix->count)
        return true;
    return value_refuse(list, error,
                        "'%s' has %d numbers, but 'matrix' has %d rows; give one a row", list->key,
                        list->count, matrix->count);
}

static bool affine_check_reshape(const Value *step, const Value *matrix, Error *error) {
    Transform transform = {.count = matrix->count};
    double inverse[3][3];
    transform_read_matrix(&transform, matrix);
    if (!transform_invert(&transform, inverse))
        return value_refuse(matrix, error,
                            "'matrix' is singular, so reshape cannot size the result; correct it, "
                            "or give 'offset' and 'shape' instead");
    return keys_check_apart(step, "reshape", "offset", error) &&
           keys_check_apart(step, "reshape", "shape", error);
}

static bool affine_check(const Value *step, Error *error) {
    const Value *matrix = table_find(step, "matrix");
    return matrix_check_square(matrix, error) &&
           list_check_one_a_row(table_find(step, "offset"), matrix, error) &&
           list_check_one_a_row(table_find(step, "shape"), matrix, error) &&
           (!table_integer(step, "reshape", false) || affine_check_reshape(step, matrix, error)) &&
           resampling_check(step, error);
}

static bool shift_lower(Flow *flow, const Value *step, Error *error) {
    const Value *by = table_find(step, "by");
    if (!by)
        return flow_shift_frames(flow, error);
    Transform transform;
    if (!transform_start(&transform, &flow->shape, by, by->count, error))
        return false;
    for (int row = 0; row < transform.count; row++)
        transform.offset[row] = -list_number(by, row);
    return flow_resample(flow, &transform, MODE_CONSTANT, error);
}

static bool shift_check(const Value *step, Error *error) {
    if (!table_find(step, "by"))
        return positions_check(step, "'by', like by = [0, 1.5, -2], or a table of shifts", error);
    return keys_check_apart(step, "by", "dataset", error) &&
           keys_check_apart(step, "by", "file", error) &&
           keys_check_apart(step, "by", "source", error) && resampling_check(step, error);
}

// The outer edges of the first and last voxels stay where they are.
static bool zoom_lower(Flow *flow, const Value *step, Error *error) {
    const Value *factor = table_find(step, "factor");
    Transform transform;
    if (!transform_start(&transform, &flow->shape, factor, factor->count, error))
        return false;
    for (int row = 0; row < transform.count; row++) {
        double before = transform.length[row];
        transform.length[row] = nearbyint(before * list_number(factor, row));
        transform.matrix[row][row] = before / fmax(transform.length[row], 1);
        transform.offset[row] = (transform.matrix[row][row] - 1) / 2;
    }
    if (table_integer(step, "antialias", false) &&
        !flow_antialias(flow, factor, MODE_NEAREST, error))
        return false;
    return flow_resample(flow, &transform, MODE_NEAREST, error);
}

static bool zoom_check(const Value *step, Error *error) {
    const Value *factor = table_find(step, "factor");
    for (int i = 0; i < factor->count; i++)
        if (list_number(factor, i) <= 0)
            return value_refuse(factor, error,
                                "a zoom factor of %g leaves nothing; use one above zero, and flip "
                                "to mirror",
                                list_number(factor, i));
    if (table_integer(step, "mode", MODE_NEAREST) == MODE_CONSTANT)
        return value_refuse(table_find(step, "mode"), error,
                            "zoom cannot use mode \"constant\", which would blank the edge voxels; "
                            "use \"grid-constant\" or \"nearest\"");
    return resampling_check(step, error);
}

static const Key affine_keys[] = {
    {"matrix", KEY_NUMBER, .form = FORM_ROWS, .fewest = 2, .required = true,
     .example = "[[1, 0.5], [0, 1]]"},
    {"offset", KEY_NUMBER, ONE_OR_UP_TO(3), .example = "[0, -2.5]"},
    {"shape", KEY_LENGTH(1), LIST_OF(2, 3), .example = "[512, 512]"},
    {"reshape", KEY_BOOL, .example = "true"},
    RESAMPLING_KEYS,
    {0},
};

static const Key shift_keys[] = {
    {"by", KEY_NUMBER, LIST_OF(1, 3), .example = "[0, 1.5, -2]"},
    POSITION_KEYS,
    RESAMPLING_KEYS,
    {0},
};

static const Key zoom_keys[] = {
    {"factor", KEY_NUMBER, LIST_OF(1, 3), .required = true, .example = "[2, 0.5, 0.5]"},
    {"antialias", KEY_BOOL, .example = "true"},
    RESAMPLING_KEYS,
    {0},
};

const StepKind step_affine = {"affine", STEP_RESAMPLES, .keys = affine_keys, .check = affine_check,
                              .lower = affine_lower};
const StepKind step_shift = {"shift", STEP_RESAMPLES, .keys = shift_keys, .check = shift_check,
                             .lower = shift_lower};
const StepKind step_zoom = {"zoom", STEP_RESAMPLES, .keys = zoom_keys, .check = zoom_check,
                            .lower = zoom_lower};

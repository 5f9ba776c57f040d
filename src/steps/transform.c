// The geometry of a Transform.
#include "src/steps/resample.h"

#include <math.h>

bool transform_start(Transform *transform, const Shape *shape, const Value *place, int count,
                     Error *error) {
    *transform = (Transform){.count = count};
    for (int row = 0; row < count; row++) {
        transform->axis[row] = AXES - count + row;
        transform->matrix[row][row] = 1;
        transform->length[row] = (double)shape->length[transform->axis[row]];
    }
    return shape_check_rank(shape, place, count, error);
}

// Of the matrix, extended to 3 x 3 by the identity, with indices that wrap around.
static double transform_entry(const Transform *transform, int row, int column) {
    row %= 3;
    column %= 3;
    if (row < transform->count && column < transform->count)
        return transform->matrix[row][column];
    return row == column;
}

bool transform_invert(const Transform *transform, double inverse[3][3]) {
    double determinant = 0, magnitude = 0;
    for (int row = 0; row < 3; row++) {
        for (int column = 0; column < 3; column++) {
            double down = transform_entry(transform, row + 1, column + 1) *
                          transform_entry(transform, row + 2, column + 2);
            double up = transform_entry(transform, row + 1, column + 2) *
                        transform_entry(transform, row + 2, column + 1);
            inverse[column][row] = down - up;
            double weight = row == 0 ? transform_entry(transform, 0, column) : 0;
            determinant += weight * (down - up);
            magnitude += fabs(weight) * (fabs(down) + fabs(up));
        }
    }
    // A determinant that is lost in the rounding of its terms might as well be zero.
    if (!(fabs(determinant) > 1e-14 * magnitude))
        return false;
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 3; column++)
            inverse[row][column] /= determinant;
    return true;
}

void transform_centre(Transform *transform, const Shape *shape, bool reshapes) {
    double inverse[3][3];
    if (reshapes && transform_invert(transform, inverse)) {
        for (int row = 0; row < transform->count; row++) {
            double span = 0;
            for (int column = 0; column < transform->count; column++)
                span += fabs(inverse[row][column]) * (double)shape->length[transform->axis[column]];
            transform->length[row] = floor(span + 0.5);
        }
    }
    for (int row = 0; row < transform->count; row++) {
        double centre = 0;
        for (int column = 0; column < transform->count; column++)
            centre += transform->matrix[row][column] * ((transform->length[column] - 1) / 2);
        transform->offset[row] = (double)(shape->length[transform->axis[row]] - 1) / 2 - centre;
    }
}

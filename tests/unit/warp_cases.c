#include "tests/unit/warp_cases.h"

#include "core/box_walk.h"
#include "kernels/voxel.h"

// The source's box is all of each resampled axis, unless the target lies far out. It then lacks
// some samples, as it would if the map had changed, and those must be taken for the fill.
void choose_warp(Dice *dice, Kernel *kernel) {
    kernel->recipe.primitive = PRIMITIVE_WARP;
    Resample *resample = &kernel->recipe.resample;
    resample->is_shift = dice_chance(dice, 0.35);
    resample->axis_count = DICE_PICK(dice, int, 2, 2, 3, resample->is_shift ? 1 : 2);
    resample->order = kernel->recipe.copies_bits ? 0 : DICE_PICK(dice, int, 0, 1, 1, 1, 3);
    resample->mode = (Mode)dice_range(dice, MODE_CONSTANT, MODE_MIRROR);
    Box *held = &kernel->source.box;
    for (int row = 0; row < resample->axis_count; row++) {
        int axis = resample->axis[row] = AXES - resample->axis_count + row;
        int64_t end = held->start[axis] + held->count[axis];
        resample->length[row] = max_i64(1, end + DICE_PICK(dice, int, 0, 0, -3, 9));
        resample->matrix[row][row] = resample->is_shift;
        resample->offset[row] = DICE_PICK(dice, double, 0, 0, 2);
        held->start[axis] = max_i64(0, held->start[axis] - 10);
        held->count[axis] = resample->length[row] - held->start[axis];
    }
}

static double choose_position(Dice *dice, double usual, double jitter, double odd_share) {
    if (dice_chance(dice, odd_share))
        return DICE_PICK(dice, double, NAN, INFINITY, -1e30, 5e10, -3e9, -1, 0, usual + 0.5);
    return usual + dice_real(dice, -jitter, jitter);
}

void make_positions(Dice *dice, Kernel *kernel, Array *arrays) {
    const Resample *resample = &kernel->recipe.resample;
    int first = resample->axis[0], frame_axis = dice_range(dice, max_i64(0, first - 2), first - 1);
    ArrayStyle style = {dice_chance(dice, 0.6), 0.2, {false}};
    Box varying = kernel->target.box;
    for (int axis = 0; axis < AXES; axis++) {
        style.broadcast[axis] = resample->is_shift ? axis != frame_axis : axis < first;
        varying.count[axis] = style.broadcast[axis] ? 1 : varying.count[axis];
    }
    DType type = DICE_PICK(dice, DType, DTYPE_F32, DTYPE_F32, DTYPE_F64, DTYPE_F64, DTYPE_I32);
    double jitter = DICE_PICK(dice, double, 0, 0.7, 0.7, 3, 3, 200);
    double odd_share = DICE_PICK(dice, double, 0, 0, 0.01, 0.2, 1);
    for (int row = 0; row < resample->axis_count; row++) {
        View *view = &kernel->positions[row];
        *view = (View){.type = type, .box = kernel->target.box};
        arrays[row] = array_lay_out(dice, &style, view);
        int64_t index[AXES];
        index_copy(index, varying.start);
        do {
            double usual = resample->is_shift ? 0 : (double)index[resample->axis[row]];
            double position = choose_position(dice, usual, jitter, odd_share);
            bits_store(view_at(view, index), dtype_size(type),
                       encode_f64(type, position, dtype_nan_bits(type), &(LossCounts){0}));
        } while (index_advance_beside(index, &varying, AXES));
    }
}

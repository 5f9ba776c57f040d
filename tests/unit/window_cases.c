#include "tests/unit/window_cases.h"

#include "kernels/window.h"

static void box_shrink(Dice *dice, Box *box, int64_t voxels) {
    while (box_voxels(box) > voxels) {
        int axis = dice_range(dice, 0, LAST_AXIS);
        box->count[axis] = divide_up(box->count[axis], 2);
    }
}

// The least that any plan could give: from the first sample that some voxel reads to the last.
static Box window_needs(const Window *window, const Box *target) {
    Box needs = window_cover(window, target);
    for (int axis = 0; axis < AXES; axis++) {
        int64_t first = INT64_MAX, last = 0;
        for (int64_t i = 0; i < needs.count[axis]; i++) {
            int64_t sample = window_sample(window, axis, needs.start[axis] + i);
            first = sample == INDEX_OF_FILL ? first : min_i64(first, sample);
            last = max_i64(last, sample);
        }
        needs.start[axis] = first;
        needs.count[axis] = last - first + 1;
    }
    return needs;
}

void choose_window_place(Dice *dice, Kernel *kernel, int64_t most_samples) {
    Window *window = &kernel->recipe.window;
    Box *box = &kernel->target.box;
    box_shrink(dice, box, most_samples / window_voxels(window));
    window->mode = (Mode)dice_range(dice, MODE_GRID_CONSTANT, MODE_WRAP);
    for (int axis = 0; axis < AXES; axis++)
        window->length[axis] =
            box->start[axis] + box->count[axis] + DICE_PICK(dice, int, 0, 0, 1, 40);
    kernel->source.box = window_needs(window, box);
}

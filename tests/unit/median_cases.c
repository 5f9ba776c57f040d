#include "tests/unit/median_cases.h"

#include "kernels/window.h"

// The most samples in all of a case's windows together.
enum { MOST_SAMPLES = 150000 };

// Mostly the shapes that have selection networks on the GPU, on any of the last three axes.
static void choose_sizes(Dice *dice, int size[AXES]) {
    int line = dice_range(dice, 2, dice_chance(dice, 0.8) ? 36 : 200);
    const int shapes[][3] = {{1, 3, 3},    {1, 3, 3},    {1, 5, 5},    {3, 3, 3}, {1, 7, 7},
                             {1, 1, line}, {1, 1, line}, {1, 1, line}, {1, 2, 4}, {5, 6, 5}};
    const int *shape = shapes[dice_range(dice, 0, COUNT_OF(shapes) - 1)];
    int turn = DICE_PICK(dice, int, 0, 0, 1, 2);
    bool is_any = dice_chance(dice, 0.15);
    for (int axis = 0; axis < AXES; axis++)
        size[axis] = is_any            ? dice_range(dice, 1, axis < AXES - 3 ? 2 : 4)
                     : axis < AXES - 3 ? 1
                                       : shape[(axis + turn) % 3];
}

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

void choose_median(Dice *dice, Kernel *kernel) {
    Recipe *recipe = &kernel->recipe;
    Window *window = &recipe->window;
    Box *box = &kernel->target.box;
    int side = dice_range(dice, 0, 2);
    recipe->primitive = PRIMITIVE_MEDIAN;
    recipe->median =
        (Median){.replaces = (Replaced)dice_range(dice, REPLACES_ALL, REPLACES_MISSING),
                 .removes_bright = side != 0,
                 .removes_dark = side != 1,
                 .threshold = DICE_PICK(dice, double, 0, 0.3, 1, 20, 20, 9000, 1e30)};
    choose_sizes(dice, window->size);
    box_shrink(dice, box, MOST_SAMPLES / window_voxels(window));
    window->mode = (Mode)dice_range(dice, MODE_GRID_CONSTANT, MODE_WRAP);
    for (int axis = 0; axis < AXES; axis++)
        window->length[axis] =
            box->start[axis] + box->count[axis] + DICE_PICK(dice, int, 0, 0, 1, 40);
    kernel->source.box = window_needs(window, box);
}

#include "tests/unit/median_cases.h"

#include "tests/unit/window_cases.h"

// The most samples in all of a case's windows together.
enum { MOST_SAMPLES = 150000 };

// Mostly the shapes that have selection networks on the GPU, on any of the last three axes.
static void choose_sizes(Dice *dice, int size[AXES]) {
    int line = dice_range(dice, 2, dice_chance(dice, 0.8) ? 36 : 200);
    const int shapes[][3] = {{1, 3, 3}, {1, 3, 3},    {1, 5, 5},    {3, 3, 3},
                             {1, 7, 7}, {1, 1, line}, {1, 1, line}, {1, 1, line},
                             {1, 2, 4}, {5, 5, 5},    {5, 5, 5},    {5, 6, 5}};
    const int *shape = shapes[dice_range(dice, 0, COUNT_OF(shapes) - 1)];
    int turn = DICE_PICK(dice, int, 0, 0, 1, 2);
    bool is_any = dice_chance(dice, 0.15);
    for (int axis = 0; axis < AXES; axis++)
        size[axis] = is_any            ? dice_range(dice, 1, axis < AXES - 3 ? 2 : 4)
                     : axis < AXES - 3 ? 1
                                       : shape[(axis + turn) % 3];
}

void choose_median(Dice *dice, Kernel *kernel) {
    Recipe *recipe = &kernel->recipe;
    int side = dice_range(dice, 0, 2);
    recipe->primitive = PRIMITIVE_MEDIAN;
    recipe->fill_bits &= UINT64_MAX >> (64 - 8 * dtype_size(kernel->source.type)); // As in a job.
    recipe->median =
        (Median){.replaces = (Replaced)dice_range(dice, REPLACES_ALL, REPLACES_MISSING),
                 .removes_bright = side != 0,
                 .removes_dark = side != 1,
                 .threshold = DICE_PICK(dice, double, 0, 0.3, 1, 20, 20, 9000, 1e30)};
    choose_sizes(dice, recipe->window.size);
    choose_window_place(dice, kernel, MOST_SAMPLES);
}

#include "tests/unit/separable_cases.h"

#include "tests/unit/window_cases.h"

// The most samples in all of a case's windows together.
enum { MOST_SAMPLES = 300000 };

static int choose_size(Dice *dice, int longest) {
    return dice_chance(dice, 0.05) ? longest
                                   : dice_range(dice, 2, DICE_PICK(dice, int, 4, 9, 9, longest));
}

void choose_separable(Dice *dice, Kernel *kernel) {
    Recipe *recipe = &kernel->recipe;
    recipe->primitive = PRIMITIVE_SEPARABLE;
    recipe->separable.combiner =
        DICE_PICK(dice, Combiner, SEPARABLE_WEIGH, SEPARABLE_WEIGH, SEPARABLE_MIN, SEPARABLE_MAX);
    for (int axis = 0; axis < AXES; axis++) {
        recipe->window.size[axis] = 1;
        recipe->separable.peak[axis] = dice_real(dice, 0.05, 0.5);
        recipe->separable.decay[axis] = DICE_PICK(dice, double, 1, 0.6, 0.999);
    }
    int count = dice_range(dice, 1, MAX_SEPARABLE_AXES);
    for (int i = 0; i < count; i++) {
        int axis = dice_range(dice, dice_chance(dice, 0.9) ? AXES - 3 : 0, LAST_AXIS);
        recipe->window.size[axis] =
            choose_size(dice, count == 1 ? MAX_SEPARABLE_SIZE : MAX_PAIRED_SIZE);
    }
    choose_window_place(dice, kernel, MOST_SAMPLES);
}

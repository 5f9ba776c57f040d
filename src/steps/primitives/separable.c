// The separable primitive: a weighted sum, a minimum or a maximum over a window of one or two axes,
// which is taken along one of them after the other.
#include "src/steps/primitives/window.h"

// As in the prefilter, two samples cost about as much as one tap of a resampling.
static double separable_taps(const Stage *stage) {
    const Window *window = &stage->recipe.window;
    double samples = 0;
    for (int axis = 0; axis < AXES; axis++)
        samples += window->size[axis] > 1 ? window->size[axis] : 0;
    return samples / 2;
}

const PrimitiveKind primitive_separable = {WINDOW_MEMBERS, .taps = separable_taps};

// Host memory behind a view, in a random layout.
#pragma once

#include "core/view.h"
#include "tests/unit/kernel_dice.h"

enum { ARRAY_POISON = 0xa5 };

// It ends with the view's last voxel, so that a sanitizer sees any access past it.
typedef struct {
    char *data; // NULL for an empty view.
    int64_t bytes;
} Array;

typedef struct {
    bool tidy;    // Rows start on aligned addresses, and no voxel is skipped.
    double moved; // The chance of flips, and of a permutation.
    bool broadcast[AXES];
} ArrayStyle;

// Allocates poisoned memory for the view's type and box, and sets its data and strides.
Array array_lay_out(Dice *dice, const ArrayStyle *style, View *view);

// Ordinary values, or any bits at all, with or without some NaNs, infinities and extremes.
void array_scatter(Dice *dice, const Array *array, DType type);

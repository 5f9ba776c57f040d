// Seeded random kernels in host memory, biased to the shapes and layouts that fast paths take.
#pragma once

#include "kernels/kernel.h"
#include "tests/unit/kernel_arrays.h"

enum { CASE_TARGET, CASE_SOURCE, CASE_INDICES, CASE_OPERAND = CASE_INDICES + MAX_RESAMPLED_AXES };
enum { CASE_VIEWS = CASE_OPERAND + MAX_OPERANDS };

// How many kernels of each family are tested, unless the command line says otherwise.
enum { USUAL_CASE_COUNT = 250 };

typedef enum {
    FAMILY_MOVE, // A copy of bits.
    FAMILY_POINTWISE,
    FAMILY_TAKE,
    FAMILY_PREFILTER,
    FAMILY_LINE, // Resampling along one axis, two, and three.
    FAMILY_PLANE,
    FAMILY_VOLUME,
    FAMILY_REDUCE,
    FAMILY_VOTE,
    FAMILY_MEDIAN,
    FAMILY_SEPARABLE,
    FAMILY_FORMULA, // A copy with a long tail.
    FAMILY_SORT,
    FAMILY_WARP,
    FAMILY_COUNT
} Family;

// The target's array is poison. After a logarithm come only products with a value, so that a
// device's last place stays a small relative error.
typedef struct {
    Family family;
    int seed;
    Kernel kernel;
    Array array[CASE_VIEWS];
} KernelCase;

KernelCase kernel_case_make(Family family, int seed);
void kernel_case_free(KernelCase *made);
void kernel_case_print(const KernelCase *made);

View *kernel_view(Kernel *kernel, int which);

// Steps an index through a box in C order. False after the last.
bool index_advance(int64_t index[AXES], const Box *box);

// The inner loops of the CPU back end. This file is compiled once for each instruction set, and the
// macro LOOPS names the table that each build defines.
//
// The loops are plain C, for the compiler to vectorise. Each is written once, as an inline
// function. The SWITCH_ macros call it with each possible type, size or number of axes as a
// constant, so the compiler makes a specialised loop for each.
#include "kernels/cpu/loops.h"

#include "kernels/voxel.h"

#include <stdlib.h>

// Promises that the next loop writes nothing that it reads, where `restrict` cannot say so.
#ifdef __clang__
#define INDEPENDENT_ITERATIONS _Pragma("clang loop vectorize(assume_safety)")
#else
#define INDEPENDENT_ITERATIONS _Pragma("GCC ivdep")
#endif

#define CASE_CALL(constant, function, ...)                                                         \
    case constant:                                                                                 \
        function(constant, __VA_ARGS__);                                                           \
        break

#define SWITCH_SIZE(size, function, ...)                                                           \
    switch (size) {                                                                                \
        CASE_CALL(1, function, __VA_ARGS__);                                                       \
        CASE_CALL(2, function, __VA_ARGS__);                                                       \
        CASE_CALL(4, function, __VA_ARGS__);                                                       \
    default: function(8, __VA_ARGS__); break;                                                      \
    }

#define SWITCH_AXIS_COUNT(count, function, ...)                                                    \
    switch (count) {                                                                               \
        CASE_CALL(1, function, __VA_ARGS__);                                                       \
        CASE_CALL(2, function, __VA_ARGS__);                                                       \
    default: function(3, __VA_ARGS__); break;                                                      \
    }

#define SWITCH_TYPE(type, function, ...)                                                           \
    switch (type) {                                                                                \
        CASE_CALL(DTYPE_U8, function, __VA_ARGS__);                                                \
        CASE_CALL(DTYPE_I8, function, __VA_ARGS__);                                                \
        CASE_CALL(DTYPE_U16, function, __VA_ARGS__);                                               \
        CASE_CALL(DTYPE_I16, function, __VA_ARGS__);                                               \
        CASE_CALL(DTYPE_U32, function, __VA_ARGS__);                                               \
        CASE_CALL(DTYPE_I32, function, __VA_ARGS__);                                               \
        CASE_CALL(DTYPE_U64, function, __VA_ARGS__);                                               \
        CASE_CALL(DTYPE_I64, function, __VA_ARGS__);                                               \
        CASE_CALL(DTYPE_F16, function, __VA_ARGS__);                                               \
        CASE_CALL(DTYPE_F32, function, __VA_ARGS__);                                               \
        CASE_CALL(DTYPE_F64, function, __VA_ARGS__);                                               \
    case DTYPE_COUNT: break;                                                                       \
    }

#include "kernels/cpu/loops/move.inc"
#include "kernels/cpu/loops/points.inc"

#define REAL float
#define TYPED(name) name##_f32
#define LIBM(name) name##f
#include "kernels/cpu/loops/blend.inc"
#include "kernels/cpu/loops/mosaic.inc"
#include "kernels/cpu/loops/separable.inc"
#include "kernels/cpu/loops/values.inc"
#undef REAL
#undef TYPED
#undef LIBM

#define REAL double
#define TYPED(name) name##_f64
#define LIBM(name) name
#include "kernels/cpu/loops/blend.inc"
#include "kernels/cpu/loops/mosaic.inc"
#include "kernels/cpu/loops/separable.inc"
#include "kernels/cpu/loops/values.inc"
#undef REAL
#undef TYPED
#undef LIBM

SHARED_INLINE void count_rows(DType type, const Patch *patch, int64_t *total) {
    int size = dtype_size(type);
    for (int64_t row = 0; row < patch->rows; row++) {
        const char *from = patch->data + row * patch->pitch;
        int32_t count = 0;
        for (int64_t i = 0; i < patch->columns; i++)
            count += !bits_are_finite(type, bits_load(from + i * size, size));
        *total += count;
    }
}

static int64_t count_non_finite(const Patch *patch) {
    int64_t total = 0;
    switch (patch->type) {
        CASE_CALL(DTYPE_F16, count_rows, patch, &total);
        CASE_CALL(DTYPE_F32, count_rows, patch, &total);
    default: count_rows(DTYPE_F64, patch, &total); break;
    }
    return total;
}

SHARED_INLINE void fold_rows(Reducer reducer, double *restrict totals, const Patch *samples) {
    const double *restrict row = (const double *)samples->data;
    int64_t columns = samples->columns;
    for (int64_t left = samples->rows; left > 0; left--, row += columns)
        for (int64_t i = 0; i < columns; i++)
            totals[i] = reduce_step(reducer, totals[i], row[i]);
}

static void fold(Reducer reducer, double *totals, const Patch *samples) {
    switch (reducer) {
        CASE_CALL(REDUCE_SUM, fold_rows, totals, samples);
        CASE_CALL(REDUCE_MIN, fold_rows, totals, samples);
        CASE_CALL(REDUCE_MAX, fold_rows, totals, samples);
    }
}

#include "kernels/cpu/loops/integer_bins.inc"
#include "kernels/cpu/loops/median.inc"

const Loops LOOPS = {
    .move = move,
    .count_non_finite = count_non_finite,
    .locate = locate,
    .pick = pick,
    .fold = fold,
    .fold_integers = fold_integers,
    .make_keys = keys_make,
    .median = strand_median,
    .f32 = {decode_patch_f32, encode_patch_f32, apply_f32, prefilter_array_f32, filter_f32,
            blend_f32, between_f32, decode_between_f32, encode_within_f32, add_weights_f32,
            add_shares_f32},
    .f64 = {decode_patch_f64, encode_patch_f64, apply_f64, prefilter_array_f64, filter_f64,
            blend_f64, between_f64, decode_between_f64, encode_within_f64, add_weights_f64,
            add_shares_f64},
};

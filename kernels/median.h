// Defines one voxel of PRIMITIVE_MEDIAN, for the reference in voxel.h, and holds the rules that the
// fast paths share with it. These are pure functions, for any thread of the host or the GPU.
//
// A median is found among the window's *samples*. They are the source's own bits where the recipe
// copies bits, and otherwise values of the working type. Each sample is compared by its *key*, an
// unsigned integer of the same size, so one algorithm serves every type and changes no bit.
#pragma once

#include "kernels/maths.h"
#include "kernels/window.h"

// How the bits of a type become keys. Keys are in the order of the values, with -0 below +0. A NaN
// lies beyond the infinity that has its sign.
typedef struct {
    uint64_t sign;
    uint64_t negative, positive; // The bits that are flipped where the sign is set, and elsewhere.
    uint64_t least, greatest;    // The keys of the infinities, or of an integer type's limits.
} KeyOrder;

SHARED_INLINE KeyOrder key_order(DType type) {
    uint64_t sign = UINT64_C(1) << (8 * dtype_size(type) - 1), all = sign | (sign - 1);
    uint64_t flipped = dtype_is_signed(type) ? sign : 0;
    KeyOrder order = {sign, flipped, flipped, 0, all};
    if (dtype_is_float(type)) {
        order.negative = all;
        order.greatest = sign | (dtype_nan_bits(type) & (dtype_nan_bits(type) - 1));
        order.least = all - order.greatest;
    }
    return order;
}

SHARED_INLINE uint64_t key_of_bits(const KeyOrder *order, uint64_t bits) {
    return bits ^ (bits & order->sign ? order->negative : order->positive);
}

SHARED_INLINE uint64_t bits_of_key(const KeyOrder *order, uint64_t key) {
    return key ^ (key & order->sign ? order->positive : order->negative);
}

// An integer is an outlier if it is further than this from the median.
SHARED_INLINE uint64_t median_tolerance(const Median *median, DType type) {
    uint64_t all = key_order(type).greatest;
    double threshold = ceil(median->threshold);
    uint64_t tolerance = threshold >= 0x1p64 ? all : threshold < 1 ? 0 : (uint64_t)threshold - 1;
    return tolerance < all ? tolerance : all;
}

// Whether a float is an outlier, given what it exceeds the median by. That is found in float64 for
// samples of that type, and in float32 for the others.
#define MEDIAN_IS_EXCEEDED(median, excess, threshold)                                              \
    (((median)->removes_bright & ((excess) >= (threshold))) |                                      \
     ((median)->removes_dark & (-(excess) >= (threshold))))

SHARED_INLINE bool median_finds_outlier(const Median *median, DType type, uint64_t voxel,
                                        uint64_t middle) {
    if (type == DTYPE_F64) {
        double excess = decode_f64(type, voxel) - decode_f64(type, middle);
        return MEDIAN_IS_EXCEEDED(median, excess, median->threshold);
    }
    if (dtype_is_float(type)) {
        float excess = decode_f32(type, voxel) - decode_f32(type, middle);
        return MEDIAN_IS_EXCEEDED(median, excess, (float)median->threshold);
    }
    KeyOrder order = key_order(type);
    uint64_t a = key_of_bits(&order, voxel), b = key_of_bits(&order, middle);
    return (a > b ? median->removes_bright : median->removes_dark) &&
           (a > b ? a - b : b - a) > median_tolerance(median, type);
}

// The mean of two finite floats, in their type. Values whose sum would overflow are halved first.
SHARED_INLINE uint64_t median_between(DType type, uint64_t lower, uint64_t upper) {
    double a = decode_f64(type, lower), b = decode_f64(type, upper);
    return encode_float_f64(type, fabs(a + b) < INFINITY ? (a + b) / 2 : a / 2 + b / 2, 0);
}

// What one pass over a window's keys finds on the two sides of a pivot.
typedef struct {
    uint64_t pivot;
    int count;             // Of the keys that are at most the pivot.
    uint64_t below, above; // The greatest of those, and the least of the others.
} Sweep;

SHARED_INLINE Sweep sweep_start(uint64_t pivot) {
    Sweep sweep = {pivot, 0, 0, UINT64_MAX};
    return sweep;
}

SHARED_INLINE void sweep_see(Sweep *sweep, uint64_t key) {
    bool is_below = key <= sweep->pivot;
    sweep->count += is_below;
    sweep->below = is_below && key > sweep->below ? key : sweep->below;
    sweep->above = !is_below && key < sweep->above ? key : sweep->above;
}

// The search for the key that has `rank` others before it, which lies from `low` to `high`. It
// needs no memory, which suits a GPU's thread. Each sweep halves the range and then shrinks it to
// keys that occur, so n keys usually take a few more than log2(n) sweeps, and never more than a key
// has bits.
typedef struct {
    int rank;
    uint64_t low, high;
} RankSearch;

SHARED_INLINE Sweep search_next_sweep(const RankSearch *search) {
    return sweep_start(search->low + (search->high - search->low) / 2);
}

SHARED_INLINE void search_narrow(RankSearch *search, const Sweep *sweep) {
    if (sweep->count > search->rank) {
        search->high = sweep->below;
        search->low = sweep->count == search->rank + 1 ? sweep->below : search->low;
    } else {
        search->low = sweep->above;
        search->high = sweep->count == search->rank ? sweep->above : search->high;
    }
}

SHARED_INLINE DType median_sample_type(const Kernel *kernel) {
    return kernel->recipe.copies_bits ? kernel->source.type : kernel->recipe.working;
}

// The sample of a source voxel, or of the fill value if `at` is NULL.
SHARED_INLINE uint64_t median_sample(const Kernel *kernel, const char *at) {
    const Recipe *recipe = &kernel->recipe;
    DType stored = kernel->source.type;
    if (recipe->copies_bits)
        return at ? bits_load(at, dtype_size(stored)) : recipe->fill_bits;
    if (recipe->working == DTYPE_F32)
        return bits_of_float(at ? load_f32(stored, at) : (float)recipe->fill);
    return bits_of_double(at ? load_f64(stored, at) : recipe->fill);
}

SHARED_CALLED Sweep median_sweep(const Kernel *kernel, const int64_t index[AXES], Sweep sweep) {
    const Window *window = &kernel->recipe.window;
    KeyOrder order = key_order(median_sample_type(kernel));
    int place[AXES] = {0};
    int64_t at[AXES];
    for (int moved = 0; moved >= 0;) {
        bool is_fill = false;
        for (int axis = 0; axis < AXES; axis++) {
            if (axis >= moved)
                at[axis] = window_sample(window, axis,
                                         index[axis] - window_before(window, axis) + place[axis]);
            is_fill |= at[axis] == INDEX_OF_FILL;
        }
        uint64_t sample = median_sample(kernel, is_fill ? NULL : view_at(&kernel->source, at));
        sweep_see(&sweep, key_of_bits(&order, sample));
        for (moved = LAST_AXIS; moved >= 0 && ++place[moved] == window->size[moved]; moved--)
            place[moved] = 0;
    }
    return sweep;
}

// How many of the window's keys are at most this one.
SHARED_INLINE int median_count(const Kernel *kernel, const int64_t index[AXES], uint64_t key) {
    return median_sweep(kernel, index, sweep_start(key)).count;
}

SHARED_INLINE uint64_t median_select(const Kernel *kernel, const int64_t index[AXES], int rank) {
    KeyOrder order = key_order(median_sample_type(kernel));
    RankSearch search = {rank, order.least, order.greatest};
    while (search.low < search.high) {
        Sweep sweep = median_sweep(kernel, index, search_next_sweep(&search));
        search_narrow(&search, &sweep);
    }
    return bits_of_key(&order, search.low);
}

// As in SciPy, an even window gives the upper of its two middle samples.
SHARED_INLINE uint64_t median_of_all(const Kernel *kernel, const int64_t index[AXES]) {
    DType type = median_sample_type(kernel);
    KeyOrder order = key_order(type);
    int count = (int)window_voxels(&kernel->recipe.window);
    if (dtype_is_float(type) && (median_count(kernel, index, order.least - 1) > 0 ||
                                 median_count(kernel, index, order.greatest) < count))
        return dtype_nan_bits(type);
    return median_select(kernel, index, count / 2);
}

// As in NumPy, an even number of finite samples gives the mean of the middle two.
SHARED_INLINE uint64_t median_of_finite(const Kernel *kernel, const int64_t index[AXES],
                                        uint64_t otherwise) {
    DType type = median_sample_type(kernel);
    KeyOrder order = key_order(type);
    int first = median_count(kernel, index, order.least);
    int count = median_count(kernel, index, order.greatest - 1) - first;
    if (count == 0)
        return otherwise;
    return median_between(type, median_select(kernel, index, first + (count - 1) / 2),
                          median_select(kernel, index, first + count / 2));
}

// The result, as a sample.
SHARED_CALLED uint64_t voxel_median(const Kernel *kernel, const int64_t index[AXES]) {
    const Median *median = &kernel->recipe.median;
    DType type = median_sample_type(kernel);
    uint64_t voxel = median_sample(kernel, view_at(&kernel->source, index));
    if (median->replaces == REPLACES_MISSING)
        return bits_are_finite(type, voxel) ? voxel : median_of_finite(kernel, index, voxel);
    uint64_t middle = median_of_all(kernel, index);
    bool is_replaced =
        median->replaces == REPLACES_ALL || median_finds_outlier(median, type, voxel, middle);
    return is_replaced ? middle : voxel;
}

// Defines one voxel of PRIMITIVE_SORT, for the reference in voxel.h, and holds the rules that the
// fast paths share with it. These are pure functions, for any thread of the host or the GPU.
//
// A *line* is all the source voxels along the sorted axis that share their other indices. They are
// compared by the keys of kernels/median.h, in the source's own type.
#pragma once

#include "kernels/median.h"

// The length of the whole target along the sorted axis.
SHARED_INLINE int64_t sort_result_length(const Sort *sort) {
    return sort->result == SORT_MEDIAN ? 1 : sort->length * (sort->result == SORT_RANKED ? 2 : 1);
}

// As in NumPy's sort, the two zeros are equal, and so are all NaNs, which come last. A float's key
// therefore leads back to +0 for either zero, and to one NaN for any.
typedef struct {
    KeyOrder keys;
    uint64_t nan;  // The key of a NaN. An integer type has none, and never uses this.
    uint64_t zero; // The key of +0. For an integer type it is 0, which changes no key.
} SortOrder;

SHARED_INLINE SortOrder sort_order(DType type) {
    SortOrder order = {key_order(type), 0, 0};
    if (dtype_is_float(type)) {
        order.nan = key_of_bits(&order.keys, dtype_nan_bits(type));
        order.zero = order.keys.sign;
    }
    return order;
}

SHARED_INLINE uint64_t sort_key(const SortOrder *order, uint64_t bits) {
    uint64_t key = key_of_bits(&order->keys, bits);
    if (key < order->keys.least || key > order->keys.greatest)
        return order->nan;
    return key < order->zero && key + 1 == order->zero ? order->zero : key;
}

// NumPy's median of a line, from the keys of its two middle voxels, which are the same one if the
// length is odd, and of its last.
SHARED_INLINE double sorted_median(DType type, uint64_t lower, uint64_t upper, uint64_t last) {
    KeyOrder order = key_order(type);
    if (last > order.greatest)
        return NAN;
    double a = decode_f64(type, bits_of_key(&order, lower));
    double b = decode_f64(type, bits_of_key(&order, upper));
    return fabs(a + b) < INFINITY ? (a + b) / 2 : a / 2 + b / 2;
}

typedef struct {
    const char *first;
    int64_t stride, length;
    int size;
    SortOrder order;
} SortLine;

// The line of the kernel's source that a target voxel belongs to.
SHARED_INLINE SortLine sort_line(const Kernel *kernel, const int64_t index[AXES]) {
    const Sort *sort = &kernel->recipe.sort;
    const View *source = &kernel->source;
    int64_t stride = source->stride[sort->axis];
    SortLine line = {view_at(source, index) - index[sort->axis] * stride, stride, sort->length,
                     dtype_size(source->type), sort_order(source->type)};
    return line;
}

SHARED_INLINE uint64_t line_bits(const SortLine *line, int64_t place) {
    return bits_load(line->first + place * line->stride, line->size);
}

SHARED_INLINE uint64_t line_key(const SortLine *line, int64_t place) {
    return sort_key(&line->order, line_bits(line, place));
}

SHARED_CALLED Sweep line_sweep(const SortLine *line, Sweep sweep) {
    for (int64_t place = 0; place < line->length; place++)
        sweep_see(&sweep, line_key(line, place));
    return sweep;
}

// The key that has `rank` others before it.
SHARED_INLINE uint64_t line_select(const SortLine *line, int64_t rank) {
    RankSearch search = {(int)rank, 0, UINT64_MAX};
    while (search.low < search.high) {
        Sweep sweep = line_sweep(line, search_next_sweep(&search));
        search_narrow(&search, &sweep);
    }
    return search.low;
}

// How many voxels a stable sort puts before the one at this place.
SHARED_INLINE uint64_t line_rank(const SortLine *line, int64_t place) {
    uint64_t key = line_key(line, place), rank = 0;
    for (int64_t other = 0; other < line->length; other++)
        rank += other < place ? line_key(line, other) <= key : line_key(line, other) < key;
    return rank;
}

// The voxel of SORT_MEDIAN. It needs no memory, so the line may have any length.
SHARED_CALLED double voxel_line_median(const Kernel *kernel, const int64_t index[AXES]) {
    SortLine line = sort_line(kernel, index);
    uint64_t upper = line_select(&line, line.length / 2);
    uint64_t lower = line.length % 2 ? upper : line_select(&line, line.length / 2 - 1);
    return sorted_median(kernel->source.type, lower, upper,
                         line_sweep(&line, sweep_start(UINT64_MAX)).below);
}

// The voxel of SORT_RANKED, or the sample (see kernels/median.h) of SORT_UNDONE.
SHARED_CALLED uint64_t voxel_sort(const Kernel *kernel, const int64_t index[AXES]) {
    const Sort *sort = &kernel->recipe.sort;
    SortLine line = sort_line(kernel, index);
    int64_t place = index[sort->axis];
    if (sort->result == SORT_RANKED)
        return place < sort->length ? bits_of_key(&line.order.keys, line_select(&line, place))
                                    : line_rank(&line, place - sort->length);
    int64_t sorted[AXES];
    for (int axis = 0; axis < AXES; axis++)
        sorted[axis] = index[axis];
    sorted[sort->axis] = (int64_t)line_bits(&line, sort->length + place);
    return median_of_all(kernel, sorted);
}

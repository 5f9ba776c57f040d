#include "src/execute/percentiles.h"

#include "core/memory.h"
#include "kernels/maths.h"
#include "src/steps/number.h"

#include <float.h>
#include <stdlib.h>

// Enough that a task's own histogram costs little beside its voxels.
enum { TASK_VOXELS = 1 << 20, DIGIT_BITS = 16 };

int selection_rounds(DType type) {
    return (int)divide_up(8 * (int64_t)dtype_size(type), DIGIT_BITS);
}

SHARED_INLINE uint64_t sign_bit(DType type) {
    return UINT64_C(1) << (8 * dtype_size(type) - 1);
}

// Keys sort as unsigned integers in the order of the values.
SHARED_INLINE uint64_t key_of(DType type, uint64_t bits) {
    uint64_t sign = sign_bit(type);
    if (dtype_is_float(type) && (bits & sign))
        return bits ^ (sign | (sign - 1));
    return dtype_is_signed(type) ? bits ^ sign : bits;
}

static double value_of(DType type, uint64_t key) {
    uint64_t sign = sign_bit(type);
    if (dtype_is_float(type) && !(key & sign))
        return decode_f64(type, key ^ (sign | (sign - 1)));
    return decode_f64(type, dtype_is_signed(type) ? key ^ sign : key);
}

// Sought voxels with one prefix share the histogram of the first of them.
SHARED_INLINE int first_with_prefix(const Selection *selection, uint64_t prefix) {
    int sought = 0;
    while (sought < SOUGHT_VOXELS && selection->prefix[sought] != prefix)
        sought++;
    return sought;
}

typedef struct {
    Selection selection;
    View block;
    int64_t *histogram;
} Counting;

SHARED_INLINE void count_voxels(const Selection *selection, DType type, const char *data,
                                int64_t voxels, uint32_t *counts) {
    int size = dtype_size(type);
    int shift = DIGIT_BITS * (selection_rounds(type) - 1 - (int)selection->rounds_done);
    for (int64_t i = 0; i < voxels; i++) {
        uint64_t bits = bits_load(data + i * size, size);
        uint64_t known = key_of(type, bits) >> shift;
        int sought = first_with_prefix(selection, known >> DIGIT_BITS);
        if (sought < SOUGHT_VOXELS && bits_are_finite(type, bits))
            counts[(uint64_t)sought * DIGIT_VALUES + known % DIGIT_VALUES]++;
    }
}

static bool count_part(const void *context, int64_t index, Error *error) {
    const Counting *counting = context;
    const Selection selection = counting->selection;
    DType type = counting->block.type;
    int bins = selection.rounds_done == 0 ? DIGIT_VALUES : HISTOGRAM_BINS;
    uint32_t *counts = memory_new((size_t)bins, sizeof *counts, error);
    if (!counts)
        return false;
    const char *data = counting->block.data + index * TASK_VOXELS * dtype_size(type);
    int64_t voxels = min_i64(TASK_VOXELS, box_voxels(&counting->block.box) - index * TASK_VOXELS);
    // The usual types get loops of their own.
    if (type == DTYPE_F32)
        count_voxels(&selection, DTYPE_F32, data, voxels, counts);
    else if (type == DTYPE_U16)
        count_voxels(&selection, DTYPE_U16, data, voxels, counts);
    else
        count_voxels(&selection, type, data, voxels, counts);
    for (int bin = 0; bin < bins; bin++)
        if (counts[bin])
            __atomic_fetch_add(&counting->histogram[bin], counts[bin], __ATOMIC_RELAXED);
    free(counts);
    return true;
}

bool selection_count(const Selection *selection, const View *block, int64_t *histogram, Pool *pool,
                     TaskGroup *group, Error *error) {
    Counting counting = {*selection, *block, histogram};
    return pool_submit(pool, group, count_part, &counting, sizeof counting,
                       divide_up(box_voxels(&block->box), TASK_VOXELS), error);
}

static double sorted_position(const Selection *selection, double percent) {
    return (double)(selection->finite_voxels - 1) * (percent / 100);
}

static void place_sought_voxels(Selection *selection, const double percent[2],
                                const int64_t *histogram) {
    for (int digit = 0; digit < DIGIT_VALUES; digit++)
        selection->finite_voxels += histogram[digit];
    for (int sought = 0; sought < SOUGHT_VOXELS; sought++) {
        int64_t below = (int64_t)sorted_position(selection, percent[sought / 2]);
        selection->place[sought] = min_i64(below + sought % 2, selection->finite_voxels - 1);
    }
}

void selection_narrow(Selection *selection, DType type, const double percent[2],
                      const int64_t *histogram) {
    if (selection->rounds_done == 0)
        place_sought_voxels(selection, percent, histogram);
    if (selection->finite_voxels == 0) {
        selection->rounds_done = selection_rounds(type);
        return;
    }
    const Selection before = *selection;
    for (int sought = 0; sought < SOUGHT_VOXELS; sought++) {
        const int64_t *counts =
            histogram + (int64_t)first_with_prefix(&before, before.prefix[sought]) * DIGIT_VALUES;
        uint64_t digit = 0;
        while (digit < DIGIT_VALUES - 1 && selection->place[sought] >= counts[digit])
            selection->place[sought] -= counts[digit++];
        selection->prefix[sought] = before.prefix[sought] << DIGIT_BITS | digit;
    }
    selection->rounds_done++;
}

void selection_values(const Selection *selection, DType type, const double percent[2],
                      double values[2]) {
    values[0] = values[1] = 0;
    for (size_t end = 0; selection->finite_voxels > 0 && end < 2; end++) {
        double position = sorted_position(selection, percent[end]);
        double below = value_of(type, selection->prefix[2 * end]);
        double above = value_of(type, selection->prefix[2 * end + 1]);
        values[end] = below == above ? below : lerp_f64(below, above, position - floor(position));
    }
}

bool percentiles_fill_in(Stage *stage, const double values[2], Error *error) {
    Recipe *recipe = &stage->recipe;
    double width = fmax(values[1] - values[0], 0);
    if (!isfinite(width))
        return error_fail(error,
                          "rescale's percentiles, %g and %g, are further apart than float64 can "
                          "hold; divide by 2 first",
                          values[0], values[1]);
    if (!number_suits_float32(width))
        recipe->working = DTYPE_F64;
    // With no width, the least number there is takes every voxel above the percentiles to the top.
    double least = recipe->working == DTYPE_F32 ? FLT_TRUE_MIN : DBL_TRUE_MIN;
    Op *ops = &recipe->op[stage->percentiles.first_op];
    ops[0].value = values[0];
    ops[1].value = fmax(width, least);
    return true;
}

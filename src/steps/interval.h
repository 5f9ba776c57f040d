// Ranges of indices along one axis, for working out what a box of results reads. These functions
// are pure, and for any thread.
#pragma once

#include "kernels/position.h"

// Both ends are included, so it is empty where last < first.
typedef struct {
    int64_t first, last;
} Interval;

static inline bool interval_is_empty(Interval interval) {
    return interval.last < interval.first;
}

static inline Interval interval_with(Interval interval, int64_t index) {
    return (Interval){min_i64(interval.first, index), max_i64(interval.last, index)};
}

// It is empty, and adds nothing to a union.
#define INTERVAL_NONE ((Interval){INT64_MAX, INT64_MIN})

static inline Interval interval_union(Interval one, Interval other) {
    return (Interval){min_i64(one.first, other.first), max_i64(one.last, other.last)};
}

static inline Interval interval_within(Interval interval, int64_t first, int64_t last) {
    return (Interval){max_i64(interval.first, first), min_i64(interval.last, last)};
}

static inline Interval box_interval(const Box *box, int axis) {
    return (Interval){box->start[axis], box->start[axis] + box->count[axis] - 1};
}

static inline void box_set_interval(Box *box, int axis, Interval interval) {
    box->start[axis] = interval.first;
    box->count[axis] = max_i64(0, interval.last - interval.first + 1);
}

// Whether the interval holds an index that equals `phase`, modulo `period`.
static inline bool interval_meets(Interval interval, int64_t phase, int64_t period) {
    int64_t ahead = ((phase - interval.first) % period + period) % period;
    return interval.first + ahead <= interval.last;
}

// The samples that mode_extend() gives for an interval of indices.
static inline Interval interval_fold(Interval taps, Mode mode, int64_t length) {
    if (interval_is_empty(taps))
        return taps;
    if (mode == MODE_GRID_CONSTANT || (taps.first >= 0 && taps.last < length))
        return interval_within(taps, 0, length - 1);
    int64_t first = mode_extend(mode, taps.first, length);
    Interval folded = interval_with((Interval){first, first}, mode_extend(mode, taps.last, length));
    if (mode == MODE_NEAREST || length == 1)
        return folded;
    // Between its ends, a reflection turns only at the axis's ends.
    int64_t period = 2 * (mode == MODE_REFLECT ? length : length - 1);
    if (interval_meets(taps, 0, period))
        folded.first = 0;
    if (interval_meets(taps, length - 1, period))
        folded.last = length - 1;
    return folded;
}

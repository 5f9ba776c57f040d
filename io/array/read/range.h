// Evenly spaced blocks of indices along one axis, which is what a piece of a composite covers. It
// is plain arithmetic, for any thread.
#pragma once

#include "core/box.h"

// `length` indices in all, in blocks of `block` that begin `stride` apart.
typedef struct {
    int64_t start, stride, block, length;
} IndexRange;

IndexRange range_dense(int64_t start, int64_t length);

// Its nth index.
int64_t range_index(const IndexRange *range, int64_t n);

// One past its last index.
int64_t range_end(const IndexRange *range);

// How many of its indices are less than `limit`.
int64_t range_count_below(const IndexRange *range, int64_t limit);

// Whether the two share an index. It may say yes wrongly, but never no.
bool ranges_may_meet(const IndexRange *a, const IndexRange *b);

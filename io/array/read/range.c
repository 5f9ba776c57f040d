#include "io/array/read/range.h"

IndexRange range_dense(int64_t start, int64_t length) {
    return (IndexRange){start, 1, 1, length};
}

int64_t range_index(const IndexRange *range, int64_t n) {
    return range->start + n / range->block * range->stride + n % range->block;
}

int64_t range_end(const IndexRange *range) {
    return range->length ? range_index(range, range->length - 1) + 1 : range->start;
}

int64_t range_count_below(const IndexRange *range, int64_t limit) {
    int64_t reach = max_i64(0, limit - range->start);
    return min_i64(range->length, reach / range->stride * range->block +
                                      min_i64(reach % range->stride, range->block));
}

bool ranges_may_meet(const IndexRange *a, const IndexRange *b) {
    if (range_end(a) <= b->start || range_end(b) <= a->start)
        return false;
    if (a->stride != b->stride)
        return true;
    int64_t lag = ((b->start - a->start) % a->stride + a->stride) % a->stride;
    return lag < a->block || lag + b->block > a->stride;
}

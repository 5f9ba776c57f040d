#include "io/array/write/allocator.h"

// A step holds the file's lock, and delays a stop.
enum { STEP_BYTES = 16 << 20 };

// Each rank starts at its own share of the array, so the shares take turns. After a failure the
// writes find out for themselves, and say so.
static bool allocate_next(void *context) {
    Allocator *allocator = context;
    const PartialArray *array = allocator->array;
    int64_t total = array_bytes(&array->file.array), ranks = array->file.ranks->size,
            step = allocator->step++;
    int64_t share = divide_up(total, ranks), within = step / ranks * STEP_BYTES;
    if (within >= share)
        return false;
    int64_t start = step % ranks * share + within;
    int64_t bytes = min_i64(min_i64(STEP_BYTES, share - within), total - start);
    return bytes <= 0 || disk_allocate(array->descriptor, array->setup.offset + start, bytes) == 0;
}

bool allocator_start(Allocator *allocator, const PartialArray *array, Error *error) {
    allocator->array = array;
    return periodic_start(&allocator->periodic, 0, allocate_next, allocator, error);
}

void allocator_stop(Allocator *allocator) {
    periodic_stop(&allocator->periodic);
}

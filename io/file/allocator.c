#include "io/file/allocator.h"

#include "core/box.h"
#include "io/file/file.h"

// Steps are short, because the kernel locks the file during each, and a stop waits for it to end.
enum { STEP_BYTES = 16 << 20 };

// Each rank starts at the beginning of its own share, so the steps go round the shares in turn. A
// failure only ends the thread: the writes will meet the same cause, and report it.
static bool allocate_next(void *context) {
    Allocator *allocator = context;
    const AllocatedRange *range = &allocator->range;
    int64_t step = allocator->next_step++, share_bytes = divide_up(range->bytes, range->shares);
    int64_t within_share = step / range->shares * STEP_BYTES;
    if (within_share >= share_bytes)
        return false;
    int64_t start = step % range->shares * share_bytes + within_share;
    int64_t bytes = min_i64(min_i64(STEP_BYTES, share_bytes - within_share), range->bytes - start);
    return bytes <= 0 || file_allocate(range->file, range->offset + start, bytes) == 0;
}

bool allocator_start(Allocator *allocator, AllocatedRange range, Error *error) {
    allocator->range = range;
    return periodic_start(&allocator->periodic, 0, allocate_next, allocator, error);
}

void allocator_stop(Allocator *allocator) {
    periodic_stop(&allocator->periodic);
}

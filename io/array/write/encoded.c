// Stores a block whose chunks have been encoded already, as by a GPU. The main thread cuts the
// batch into shares, and the workers place those side by side.
#include "io/array/write/appender.h"
#include "io/array/write/writer_state.h"

#include "core/memory.h"

#include <stdlib.h>

// A share has whole chunks, and at least this many bytes unless it is the last. Neighbouring shares
// meet in one huge page, where a worker may have to wait for the other to make it.
enum { SHARE_BYTES = HUGE_PAGE_BYTES };

// Shares that bypass the cache are longer, since allocating each one and writing its ends make all
// other writes to the file pause.
enum { UNCACHED_SHARE_BYTES = 16 << 20 };

// Each chunk may need a file of its own, so a share of tiny chunks ends after this many.
enum { MOST_SHARE_CHUNKS = 256 };

// The last task to end frees this.
typedef struct {
    Appender appender;
    atomic_llong tasks_left;
    EncodedBatch shares[];
} Placement;

static void placement_free(Placement *placement) {
    appender_close(&placement->appender);
    free(placement);
}

static bool put_share(const void *context, int64_t index, Error *error) {
    Placement *placement = *(Placement *const *)context;
    Appender *appender = &placement->appender;
    bool ok = appender->array->format->put(appender, &placement->shares[index], error);
    if (atomic_fetch_sub(&placement->tasks_left, 1) == 1)
        placement_free(placement);
    return ok;
}

// Gives the number of shares.
static int64_t cut_into_shares(const EncodedBatch *batch, int64_t share_bytes,
                               EncodedBatch *shares) {
    int64_t count = 0;
    const char *data = batch->data;
    for (int64_t i = 0; i < batch->count; data += batch->chunks[i++].bytes) {
        if (count == 0 || shares[count - 1].bytes >= share_bytes ||
            shares[count - 1].count == MOST_SHARE_CHUNKS)
            shares[count++] = (EncodedBatch){.data = data, .chunks = &batch->chunks[i]};
        shares[count - 1].bytes += batch->chunks[i].bytes;
        shares[count - 1].count++;
    }
    return count;
}

bool writer_start_encoded(Writer *writer, const EncodedBatch *batch, TaskGroup *group,
                          Error *error) {
    const PartialArray *array = &writer->array;
    bool is_uncached = array->setup.method == WRITE_UNCACHED;
    Pool *pool = array->file.workers->pool;
    if (is_uncached)
        pool = pool_lane(pool, LANE_DISK_WRITES, error);
    if (!pool)
        return false;
    int64_t share_bytes = is_uncached ? UNCACHED_SHARE_BYTES : SHARE_BYTES;
    size_t most_shares =
        (size_t)(batch->bytes / share_bytes + batch->count / MOST_SHARE_CHUNKS + 1);
    Placement *placement =
        memory_new(1, sizeof *placement + most_shares * sizeof(EncodedBatch), error);
    if (!placement || !appender_open(&placement->appender, array, group, error)) {
        free(placement);
        return false;
    }
    int64_t count = cut_into_shares(batch, share_bytes, placement->shares);
    atomic_init(&placement->tasks_left, count);
    if (pool_submit(pool, group, put_share, (const void *)&placement, sizeof(Placement *), count,
                    error))
        return true;
    placement_free(placement);
    return false;
}

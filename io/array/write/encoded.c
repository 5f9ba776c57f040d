// Stores a block whose chunks have been encoded already, as by a GPU. The main thread cuts the
// batch into shares, and the workers place those side by side.
#include "io/array/write/appender.h"
#include "io/array/write/writer_state.h"

#include "core/memory.h"

#include <stdlib.h>

// A share has whole chunks, and at least this many bytes unless it is the last. Neighbouring shares
// meet in one huge page, where a worker may have to wait for the other to make it.
enum { SHARE_BYTES = HUGE_PAGE_BYTES };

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
static int64_t cut_into_shares(const EncodedBatch *batch, EncodedBatch *shares) {
    int64_t count = 0;
    const char *data = batch->data;
    for (int64_t i = 0; i < batch->count; data += batch->chunks[i++].bytes) {
        if (count == 0 || shares[count - 1].bytes >= SHARE_BYTES)
            shares[count++] = (EncodedBatch){.data = data, .chunks = &batch->chunks[i]};
        shares[count - 1].bytes += batch->chunks[i].bytes;
        shares[count - 1].count++;
    }
    return count;
}

bool writer_start_encoded(Writer *writer, const EncodedBatch *batch, TaskGroup *group,
                          Error *error) {
    const PartialArray *array = &writer->array;
    size_t most_shares = (size_t)(batch->bytes / SHARE_BYTES + 1);
    Placement *placement =
        memory_new(1, sizeof *placement + most_shares * sizeof(EncodedBatch), error);
    if (!placement || !appender_open(&placement->appender, array, group, error)) {
        free(placement);
        return false;
    }
    int64_t count = cut_into_shares(batch, placement->shares);
    atomic_init(&placement->tasks_left, count);
    if (pool_submit(array->file.workers->pool, group, put_share, (const void *)&placement,
                    sizeof(Placement *), count, error))
        return true;
    placement_free(placement);
    return false;
}

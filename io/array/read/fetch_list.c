// Fetches the stored bytes of a ChunkList (io/array/chunk_list.h) on the workers.
#include "io/array/read/cell_file.h"
#include "io/array/read/fetch.h"
#include "io/array/read/list_chunks.h"
#include "io/array/read/route.h"
#include "io/file/transfer.h"

enum { FETCH_TASK_BYTES = 1 << 20 };

typedef struct {
    StoredRange range;
    FetchRoute route;
    uint8_t *to;
    Pool *pool;
    TaskGroup *group;
} RangeFetch;

static bool fetch_piece(const void *context, int64_t index, Error *error) {
    const RangeFetch *fetch = context;
    const StoredRange *range = &fetch->range;
    int64_t first = index * fetch->route.task_bytes;
    int64_t bytes = min_i64(fetch->route.task_bytes, range->bytes - first);
    Fetcher fetcher = {.source = range->source, .alignment = fetch->route.alignment};
    bool ok =
        fetcher_read(&fetcher, range->file, fetch->to + first, bytes, range->offset + first, error);
    ok = fetcher_close(&fetcher, error) && ok;
    if (ok)
        pool_account(fetch->pool, fetch->group, bytes, 0);
    open_file_end_task(&range->source->open);
    return ok;
}

static bool fetch_piece_of_cell(const void *context, int64_t index, Error *error) {
    const RangeFetch *fetch = context;
    const StoredRange *range = &fetch->range;
    int64_t first = index * fetch->route.task_bytes;
    int64_t bytes = min_i64(fetch->route.task_bytes, range->bytes - first);
    Box cell = file_grid_cell(range->source, range->cell);
    CellFile open;
    bool ok = cell_file_open(&open, range->source, &cell, error) &&
              cell_file_check_same(&open, &range->indexed, error) &&
              transfer_read(open.descriptor, fetch->to + first, bytes, range->offset + first,
                            open.path.text, error);
    if (ok)
        pool_account(fetch->pool, fetch->group, bytes, 0);
    return cell_file_close(&open, ok, error);
}

static bool start_fetch(RangeFetch *fetch, bool may_bypass_cache, Error *error) {
    const StoredRange *range = &fetch->range;
    if (!range->file)
        return pool_submit(fetch->pool, fetch->group, fetch_piece_of_cell, fetch, sizeof *fetch,
                           divide_up(range->bytes, fetch->route.task_bytes), error);
    Segment run = {range->file, range->offset, range->bytes, NULL};
    return source_open_file(range->source, error) &&
           (!may_bypass_cache || route_past_cache(&fetch->route, range->source, &run, error)) &&
           open_file_submit(&range->source->open, fetch->route.pool, fetch->group, fetch_piece,
                            fetch, sizeof *fetch, divide_up(range->bytes, fetch->route.task_bytes),
                            error);
}

bool chunk_list_fetch(const ChunkList *list, const Workers *workers, TaskGroup *group,
                      Error *error) {
    RangeFetch fetch = {.to = list->batch.stored, .pool = workers->pool, .group = group};
    for (size_t i = 0; i < list->range_count; i++) {
        fetch.range = list->ranges[i];
        fetch.route = (FetchRoute){.pool = workers->pool, .task_bytes = FETCH_TASK_BYTES};
        if (!start_fetch(&fetch, list->may_bypass_cache, error))
            return false;
        fetch.to += fetch.range.bytes;
    }
    return true;
}

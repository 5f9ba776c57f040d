#include "io/array/write/appender.h"

#include "core/memory.h"
#include "io/array/write/counter.h"
#include "io/codec/encoder.h"
#include "io/file/mapping.h"
#include "io/file/transfer.h"

#include <stdlib.h>
#include <string.h>

// Smaller chunks are written faster than their pages are mapped.
enum { LEAST_MAPPED_CHUNK = 64 << 10 };

// Only addresses: enough for all that the node's ranks append while one block is encoded.
static const int64_t WINDOW_BYTES = INT64_C(16) << 30;

// A block's chunks are shared by a few lanes, each with a workspace and a compressor that it keeps
// from chunk to chunk. The last to leave frees this.
typedef struct {
    const Appender *appender;
    Journal *journal;
    View block;
    TaskGroup *group;
    Mapping *mapping;
    int64_t chunk_count;
    atomic_llong next_chunk, users;
} BlockAppend;

typedef struct {
    BlockAppend *append;
    void *workspace;
} Lane;

bool appender_open(Appender *appender, const Array *array, int64_t end, Error *error) {
    appender->array = array;
    atomic_store(&appender->own_end, end);
    bool shares_file = array->ranks->size > 1 && array->method != METHOD_SPOOLED;
    appender->end = shares_file ? counter_open(array->ranks, end, error) : &appender->own_end;
    return appender->end != NULL;
}

void appender_close(Appender *appender) {
    if (appender->end != &appender->own_end)
        counter_close(appender->end);
    appender->end = NULL;
}

static int64_t chunk_number(const Array *array, const Box *chunk) {
    int64_t number = 0;
    for (int axis = 0; axis < AXES; axis++) {
        int64_t length = array->storage.chunk[axis];
        number =
            number * divide_up(array->shape.length[axis], length) + chunk->start[axis] / length;
    }
    return number;
}

static bool store_bytes(const BlockAppend *append, const void *bytes, const ChunkPlace *place,
                        Error *error) {
    const Array *array = append->appender->array;
    bool maps = append->mapping->base && place->bytes >= LEAST_MAPPED_CHUNK;
    if (maps)
        huge_claim(array->huge, append->mapping, place->offset, place->bytes);
    maps = maps && disk_allocate(array->file, place->offset, place->bytes) == 0;
    char *target = maps ? mapping_claim(append->mapping, place->offset, place->bytes) : NULL;
    if (!target)
        return posix_write(array->file, bytes, place->bytes, place->offset, array->path.text,
                           error);
    memcpy(target, bytes, (size_t)place->bytes);
    mapping_drop(append->mapping, place->offset, place->bytes);
    return true;
}

static bool append_chunk(const BlockAppend *append, Encoder *encoder, int64_t index, Error *error) {
    const Array *array = append->appender->array;
    Box chunk = box_tile(&append->block.box, array->storage.chunk, index);
    ChunkPlace place = {.number = chunk_number(array, &chunk),
                        .home = array->method == METHOD_SPOOLED ? array->ranks->rank + 1 : 0};
    const void *bytes = encoder_run(encoder, &append->block, &chunk, &place.bytes, error);
    if (!bytes)
        return false;
    place.offset = atomic_fetch_add(append->appender->end, place.bytes);
    if (!store_bytes(append, bytes, &place, error))
        return false;
    pool_account(array->workers->pool, append->group, place.bytes, 0);
    return journal_add_chunk(append->journal, &place, error);
}

static void leave(BlockAppend *append) {
    if (atomic_fetch_sub(&append->users, 1) > 1)
        return;
    if (append->mapping)
        mapping_leave(append->mapping, 1);
    free(append);
}

static void end_lane(const Lane *lane) {
    const Array *array = lane->append->appender->array;
    staging_give(array->workers->staging, lane->workspace, encoder_staging_bytes(array));
    leave(lane->append);
}

static bool run_lane(const void *context, int64_t unused, Error *error) {
    (void)unused;
    const Lane *lane = context;
    BlockAppend *append = lane->append;
    Encoder encoder;
    bool ok = encoder_open(&encoder, append->appender->array, lane->workspace, error);
    for (int64_t i; ok && (i = atomic_fetch_add(&append->next_chunk, 1)) < append->chunk_count;)
        ok = append_chunk(append, &encoder, i, error);
    encoder_close(&encoder);
    end_lane(lane);
    return ok;
}

static bool start_lane(BlockAppend *append, Error *error) {
    const Array *array = append->appender->array;
    const Workers *workers = array->workers;
    Lane lane = {append, encoder_take_workspace(array, error)};
    if (!lane.workspace)
        return false;
    atomic_fetch_add(&append->users, 1);
    if (pool_submit(workers->pool, append->group, run_lane, &lane, sizeof lane, 1, error))
        return true;
    staging_give(workers->staging, lane.workspace, encoder_staging_bytes(array));
    atomic_fetch_sub(&append->users, 1);
    return false;
}

static int64_t count_lanes(const Array *array, int64_t chunks) {
    int64_t affordable = array->workers->staging->limit / encoder_staging_bytes(array);
    return max_i64(1, min_i64(min_i64(chunks, pool_threads(array->workers->pool)), affordable));
}

bool appender_start(const Appender *appender, Journal *journal, const View *block, TaskGroup *group,
                    Error *error) {
    const Array *array = appender->array;
    BlockAppend *append = memory_new(1, sizeof *append, error);
    if (!append)
        return false;
    int64_t start = atomic_load(appender->end), reach = 0;
    if (array->method == METHOD_MAPPED)
        reach = min_i64(WINDOW_BYTES, array_chunk_count(array) * encoder_bound(array));
    *append = (BlockAppend){.appender = appender,
                            .journal = journal,
                            .block = *block,
                            .group = group,
                            .mapping = mapping_open(array->file, start, start + reach, 1, error),
                            .chunk_count = box_tile_count(&block->box, array->storage.chunk),
                            .users = 1};
    bool ok = append->mapping != NULL;
    for (int64_t lanes = count_lanes(array, append->chunk_count);
         ok && lanes > 0 && atomic_load(&append->next_chunk) < append->chunk_count; lanes--)
        ok = start_lane(append, error);
    leave(append);
    return ok;
}

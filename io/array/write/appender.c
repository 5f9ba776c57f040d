#include "io/array/write/appender.h"

#include "io/file/file.h"
#include "io/file/transfer.h"

#include <string.h>

// Fewer bytes than this are written faster than their pages are mapped.
enum { LEAST_MAPPED_BATCH = 64 << 10 };

// The mapping costs only addresses, so it is made large enough for all that the node's ranks append
// while one block is encoded. A batch that lands beyond it goes through pwrite().
static const int64_t MOST_MAPPED_BYTES = INT64_C(16) << 30;

bool appender_open(Appender *appender, const PartialArray *array, TaskGroup *group, Error *error) {
    const ArraySpec *spec = &array->file.array;
    Encoding encoding = array_encoding(spec);
    int64_t start = array->end ? atomic_load(array->end) : 0, bytes = 0;
    if (array->setup.method == WRITE_MAPPED)
        bytes = min_i64(MOST_MAPPED_BYTES, array_chunk_count(spec) * encoding_bound(&encoding));
    *appender =
        (Appender){array, group, mapping_open(array->descriptor, start, start + bytes, 1, error)};
    return appender->mapping != NULL;
}

void appender_close(Appender *appender) {
    mapping_leave(appender->mapping, 1);
}

// The address of these bytes of the file, ready to be filled, or NULL if pwrite() must do it.
static char *claim_mapped(const Appender *appender, int64_t offset, int64_t bytes) {
    const PartialArray *array = appender->array;
    if (!appender->mapping->base || bytes < LEAST_MAPPED_BATCH)
        return NULL;
    huge_claim(array->huge, appender->mapping, offset, bytes);
    bool is_allocated = file_allocate(array->descriptor, offset, bytes) == 0;
    return is_allocated ? mapping_claim(appender->mapping, offset, bytes) : NULL;
}

// Writes that need no new room can run side by side. If there is none, the write reports it.
static bool store_uncached(const PartialArray *array, const EncodedBatch *batch, int64_t offset,
                           Error *error) {
    (void)file_allocate(array->descriptor, offset, batch->bytes);
    UncachedFile file = {array->descriptor, array->alignment, array->target.text};
    return uncached_write(&file, batch->data, batch->bytes, offset, error);
}

static bool store_batch(const Appender *appender, const EncodedBatch *batch, int64_t offset,
                        Error *error) {
    const PartialArray *array = appender->array;
    if (array->setup.method == WRITE_UNCACHED && batch->bytes >= LEAST_UNCACHED_RUN_BYTES)
        return store_uncached(array, batch, offset, error);
    char *mapped = claim_mapped(appender, offset, batch->bytes);
    if (!mapped)
        return transfer_write(array->descriptor, batch->data, batch->bytes, offset,
                              array->target.text, error);
    memcpy(mapped, batch->data, (size_t)batch->bytes);
    mapping_drop(appender->mapping, offset, batch->bytes);
    return true;
}

static bool journal_batch(const PartialArray *array, const EncodedBatch *batch, int64_t offset,
                          Error *error) {
    int64_t home = array->setup.method == WRITE_SPOOLED ? array->file.ranks->rank + 1 : 0;
    for (int64_t i = 0; i < batch->count; i++) {
        const EncodedChunk *chunk = &batch->chunks[i];
        ChunkPlace place = {chunk->number, home, offset, chunk->bytes};
        if (!journal_add_chunk(array->journal, &place, error))
            return false;
        offset += chunk->bytes;
    }
    return true;
}

static bool choose_offset(const PartialArray *array, const EncodedBatch *batch, int64_t *offset,
                          Error *error) {
    if (array->extents)
        return extents_take(array->extents, batch->bytes, batch->count, offset, error);
    *offset = atomic_fetch_add(array->end, batch->bytes);
    return true;
}

bool appender_put(Appender *appender, const EncodedBatch *batch, Error *error) {
    const PartialArray *array = appender->array;
    int64_t offset = 0;
    if (!choose_offset(array, batch, &offset, error) ||
        !store_batch(appender, batch, offset, error))
        return false;
    pool_account(array->file.workers->pool, appender->group, batch->bytes, 0);
    return journal_batch(array, batch, offset, error);
}

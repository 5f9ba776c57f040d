#include "io/array/write/appender.h"

#include "io/array/write/spread/put.h"
#include "io/array/write/target.h"

// The mapping is large enough for all that the node's ranks append while one block is encoded.
bool appender_open(Appender *appender, const PartialArray *array, TaskGroup *group, Error *error) {
    const ArraySpec *spec = &array->file.array;
    Encoding encoding = array_encoding(spec);
    int64_t start = array->end ? atomic_load(array->end) : 0, bytes = 0;
    if (array->setup.method == WRITE_MAPPED && !array_is_spread(array))
        bytes = min_i64(MOST_MAPPED_BYTES, array_chunk_count(spec) * encoding_bound(&encoding));
    *appender =
        (Appender){array, group, mapping_open(array->descriptor, start, start + bytes, 1, error)};
    return appender->mapping != NULL;
}

void appender_close(Appender *appender) {
    mapping_leave(appender->mapping, 1);
}

static bool choose_offset(const PartialArray *array, const EncodedBatch *batch, int64_t *offset,
                          Error *error) {
    if (array->extents)
        return extents_take(array->extents, batch->bytes, batch->count, offset, error);
    *offset = atomic_fetch_add(array->end, batch->bytes);
    return true;
}

static bool append(const Appender *appender, const EncodedBatch *batch, Error *error) {
    const PartialArray *array = appender->array;
    BatchTarget target = {{array->descriptor, array->alignment, array->target.text},
                          array->setup.method,
                          appender->mapping,
                          array->huge};
    int64_t home = array->setup.method == WRITE_SPOOLED ? array->file.ranks->rank + 1 : 0;
    int64_t offset = 0;
    return choose_offset(array, batch, &offset, error) &&
           target_store(&target, batch, offset, error) &&
           array_journal_batch(array, batch, home, offset, error);
}

bool appender_put(Appender *appender, const EncodedBatch *batch, Error *error) {
    const PartialArray *array = appender->array;
    bool ok =
        array_is_spread(array) ? spread_put(array, batch, error) : append(appender, batch, error);
    if (ok)
        pool_account(array->file.workers->pool, appender->group, batch->bytes, 0);
    return ok;
}

#include "io/array/write/chunked.h"

#include "core/memory.h"
#include "io/array/write/appender.h"
#include "io/array/write/spread/put.h"

#include <stdlib.h>
#include <string.h>

// Small chunks are placed together, up to this many bytes, which saves system calls and still fits
// a core's cache. A larger chunk is a batch by itself.
enum { BATCH_BYTES = 256 << 10 };

// A few tasks share a block's chunks, so that each can keep its workspace and its compressor from
// one chunk to the next. The last user to leave frees this.
typedef struct {
    const PartialArray *array;
    View block;
    Encoding encoding;
    int64_t chunk_count;
    int batch_capacity;
    Appender appender;
    atomic_llong next_chunk, users;
} BlockEncoding;

typedef struct {
    BlockEncoding *shared;
    void *workspace;
} EncodingTask;

static int64_t task_bytes(const Encoding *encoding, int capacity) {
    return encoder_workspace_bytes(encoding, capacity) + encoder_library_bytes(encoding);
}

// Gives the whole chunk in C order: in the block if it already lies so there, or else copied into
// `spare`. A chunk at the array's edge is padded with zeros.
static const char *gather(const ArraySpec *array, const View *block, const Box *chunk,
                          char *spare) {
    Box full = *chunk;
    memcpy(full.count, array->storage.chunk, sizeof full.count);
    View dense = view_dense(spare, array->type, &full);
    bool is_whole = box_voxels(chunk) == box_voxels(&full), in_order = is_whole;
    for (int axis = 0; axis < AXES; axis++)
        in_order = in_order && (full.count[axis] == 1 || dense.stride[axis] == block->stride[axis]);
    if (in_order)
        return view_at(block, chunk->start);
    if (!is_whole)
        memset(spare, 0, (size_t)array_chunk_bytes(array));
    view_copy(&dense, block, chunk);
    return spare;
}

static bool is_all_zeros(const char *bytes, int64_t count) {
    return bytes[0] == 0 && memcmp(bytes, bytes + 1, (size_t)count - 1) == 0;
}

// Encodes chunks until the batch is full or the block has no more.
static bool fill_batch(BlockEncoding *shared, Encoder *encoder, Error *error) {
    const ArraySpec *array = &shared->array->file.array;
    while (encoder->batch.count < shared->batch_capacity) {
        int64_t index = atomic_fetch_add(&shared->next_chunk, 1);
        if (index >= shared->chunk_count)
            break;
        Box chunk = box_tile(&shared->block.box, array->storage.chunk, index);
        const char *plain = gather(array, &shared->block, &chunk, encoder_input_buffer(encoder));
        int64_t number = array_chunk_number(array, &chunk);
        bool is_omitted =
            array_omits_zeros(shared->array) && is_all_zeros(plain, shared->encoding.chunk_bytes);
        if (is_omitted ? !spread_leave_out(shared->array, number, error)
                       : !encoder_add(encoder, number, plain, error))
            return false;
    }
    return true;
}

static bool encode_and_put(BlockEncoding *shared, Encoder *encoder, Error *error) {
    while (fill_batch(shared, encoder, error)) {
        EncodedBatch batch = encoder_take_batch(encoder);
        if (batch.count == 0)
            return true;
        if (!shared->array->format->put(&shared->appender, &batch, error))
            break;
    }
    return false;
}

static void leave(BlockEncoding *shared) {
    if (atomic_fetch_sub(&shared->users, 1) > 1)
        return;
    appender_close(&shared->appender);
    free(shared);
}

static void give_workspace_back(const EncodingTask *task) {
    const BlockEncoding *shared = task->shared;
    staging_give(shared->array->file.workers->staging, task->workspace,
                 task_bytes(&shared->encoding, shared->batch_capacity));
}

static bool run_task(const void *context, int64_t unused, Error *error) {
    (void)unused;
    const EncodingTask *task = context;
    BlockEncoding *shared = task->shared;
    Encoder encoder;
    bool ok = encoder_open(&encoder, &shared->encoding, shared->batch_capacity, task->workspace,
                           shared->array->file.output->file, error) &&
              encode_and_put(shared, &encoder, error);
    encoder_close(&encoder);
    give_workspace_back(task);
    leave(shared);
    return ok;
}

static bool start_task(BlockEncoding *shared, TaskGroup *group, Error *error) {
    const Workers *workers = shared->array->file.workers;
    int64_t bytes = encoder_workspace_bytes(&shared->encoding, shared->batch_capacity);
    EncodingTask task = {shared,
                         staging_take_for_coder(workers->staging, bytes,
                                                encoder_library_bytes(&shared->encoding), error)};
    if (!task.workspace)
        return false;
    atomic_fetch_add(&shared->users, 1);
    if (pool_submit(workers->pool, group, run_task, &task, sizeof task, 1, error))
        return true;
    give_workspace_back(&task);
    atomic_fetch_sub(&shared->users, 1);
    return false;
}

// Batches take only memory that is to spare: with every worker encoding, half of the staging
// memory must still be left for reading.
static int choose_batch_capacity(const Encoding *encoding, const Workers *workers,
                                 int64_t chunk_count) {
    int64_t bound = encoding_bound(encoding);
    int64_t share = workers->staging->limit / 2 / pool_threads(workers->pool);
    int64_t bytes = min_i64(BATCH_BYTES, share - task_bytes(encoding, 0));
    return (int)max_i64(1, min_i64(min_i64(bytes / bound, chunk_count), ENCODER_MOST_CHUNKS));
}

static int64_t count_tasks(const BlockEncoding *shared, const Workers *workers) {
    int64_t useful = min_i64(shared->chunk_count, pool_threads(workers->pool));
    int64_t bytes = task_bytes(&shared->encoding, shared->batch_capacity);
    return max_i64(1, min_i64(useful, workers->staging->limit / bytes));
}

static bool start_tasks(BlockEncoding *shared, TaskGroup *group, Error *error) {
    int64_t tasks = count_tasks(shared, shared->array->file.workers);
    for (; tasks > 0 && atomic_load(&shared->next_chunk) < shared->chunk_count; tasks--)
        if (!start_task(shared, group, error))
            return false;
    return true;
}

static bool holds_whole_chunks(const ArraySpec *array, const Box *box) {
    Box whole = shape_box(&array->shape), chunks = box_round_out(box, array->storage.chunk);
    chunks = box_intersect(&chunks, &whole);
    return box_voxels(&chunks) == box_voxels(box);
}

bool chunked_write_start(const PartialArray *array, const View *block, TaskGroup *group,
                         Error *error) {
    const ArraySpec *spec = &array->file.array;
    if (!holds_whole_chunks(spec, &block->box))
        return error_fail(error, "a block of '%s' splits a chunk; please report this",
                          array->file.output->file);
    BlockEncoding *shared = memory_new(1, sizeof *shared, error);
    if (!shared)
        return false;
    *shared = (BlockEncoding){.array = array,
                              .block = *block,
                              .encoding = array_encoding(spec),
                              .chunk_count = box_tile_count(&block->box, spec->storage.chunk),
                              .users = 1};
    shared->batch_capacity =
        choose_batch_capacity(&shared->encoding, array->file.workers, shared->chunk_count);
    if (!appender_open(&shared->appender, array, group, error)) {
        free(shared);
        return false;
    }
    if (spec->storage.shuffle || spec->storage.compression != COMPRESSION_NONE)
        pool_count_chunks(
            array->file.workers->pool, group,
            (ChunkCount){shared->chunk_count, shared->chunk_count * array_chunk_bytes(spec)});
    bool ok = start_tasks(shared, group, error);
    leave(shared);
    return ok;
}

#include "io/array/read/decode.h"

#include "io/array/read/fetch.h"
#include "io/array/read/rows.h"

#include <string.h>

typedef struct {
    Source *source;
    ReadCall call;
    View into;
    uint8_t *buffer; // It holds the decoder's scratch space, then each chunk's stored bytes.
    int64_t scratch_bytes, stored_bytes;
    int64_t decoder_bytes; // Set aside for what a codec's library allocates by itself.
    ChunkBatch batch;      // It comes last, since only the chunks in use are copied.
} DecodeTask;

bool decode_fail(const Source *source, const InputFile *file, const Box *box, CodecFault fault,
                 Error *error) {
    return source_fail_chunk(source, file, box,
                             fault == FAULT_NO_MEMORY ? "cannot be decoded" : "is corrupt", fault,
                             error);
}

static View view_of_decoded(const Source *source, const uint8_t *voxels, const Box *box) {
    View view = view_dense((void *)voxels, source->type, box);
    int64_t stride = dtype_size(source->type);
    for (int i = LAST_AXIS; source->is_transposed && i >= 0; i--) {
        view.stride[source->stored_axis[i]] = stride;
        stride *= box->count[source->stored_axis[i]];
    }
    return view;
}

bool decode_chunk(const Source *source, const FetchedChunk *chunk, uint8_t *scratch,
                  const View *part, Error *error) {
    bool in_place = box_voxels(&part->box) == box_voxels(&chunk->box) && view_is_dense(part) &&
                    !source->is_transposed;
    CodecChain chain = *chunk->chain;
    chain.spare_bytes = (size_t)source_spare_bytes(source, &chunk->box);
    const uint8_t *voxels;
    CodecFault fault = chain_decode(&chain, chunk->skipped, chunk->stored, scratch,
                                    in_place ? (uint8_t *)part->data : NULL, &voxels);
    if (fault)
        return decode_fail(source, chunk->file, &chunk->box, fault, error);
    if (!in_place) {
        View decoded = view_of_decoded(source, voxels, &chunk->box);
        view_gather(part, &decoded);
    }
    if (chunk->swapped)
        view_swap_bytes(part);
    return true;
}

static bool decode_located(const DecodeTask *task, const LocatedChunk *located,
                           const uint8_t *stored, Error *error) {
    FetchedChunk chunk = {.box = chunk_batch_box(&task->batch, located),
                          .file = located->file,
                          .chain = located->chain,
                          .skipped = located->skipped,
                          .swapped = task->source->swapped,
                          .stored = {stored, (size_t)located->size}};
    Box wanted = box_intersect(&chunk.box, &task->into.box);
    View part = view_part(&task->into, &wanted);
    return decode_chunk(task->source, &chunk, task->buffer, &part, error);
}

// Chunks that are neighbours in a file are read with one call.
static bool fetch_chunks(const DecodeTask *task, Error *error) {
    const LocatedChunk *chunk = task->batch.chunk, *end = chunk + task->batch.count;
    uint8_t *stored = task->buffer + task->scratch_bytes;
    Fetcher fetcher = {.source = task->source};
    bool ok = true;
    while (ok && chunk < end) {
        const LocatedChunk *first = chunk;
        int64_t bytes = 0;
        while (chunk < end && chunk->file == first->file && chunk->offset == first->offset + bytes)
            bytes += chunk++->size;
        ok = fetcher_read(&fetcher, first->file, stored, bytes, first->offset, error);
        stored += bytes;
    }
    if (ok)
        pool_account(task->call.workers.pool, task->call.group, task->stored_bytes, 0);
    return fetcher_close(&fetcher, error) && ok;
}

static void give_back_buffer(const DecodeTask *task) {
    staging_give(task->call.workers.staging, task->buffer,
                 task->scratch_bytes + task->stored_bytes + task->decoder_bytes);
}

// Chunks that are stored as they are do not count as decoded.
static void count_decoded(const DecodeTask *task) {
    ChunkCount decoded = {0};
    for (int i = 0; i < task->batch.count; i++) {
        const CodecChain *chain = task->batch.chunk[i].chain;
        if (chain->count > 0)
            chunk_count_add(&decoded, (ChunkCount){1, (int64_t)chain->chunk_bytes});
    }
    pool_count_chunks(task->call.workers.pool, task->call.group, decoded);
}

static bool decode_batch(const void *context, int64_t index, Error *error) {
    (void)index;
    const DecodeTask *task = context;
    const uint8_t *stored = task->buffer + task->scratch_bytes;
    bool ok = fetch_chunks(task, error);
    for (int i = 0; ok && i < task->batch.count; stored += task->batch.chunk[i++].size)
        ok = decode_located(task, &task->batch.chunk[i], stored, error);
    if (ok)
        count_decoded(task);
    give_back_buffer(task);
    open_file_end_task(&task->source->open);
    return ok;
}

// The chunks are decoded one after another, so they share the working memory of the costliest.
static bool take_buffer(DecodeTask *task, Error *error) {
    const CodecChain *chain = NULL;
    task->scratch_bytes = task->stored_bytes = task->decoder_bytes = 0;
    for (int i = 0; i < task->batch.count; i++) {
        task->stored_bytes += task->batch.chunk[i].size;
        if (task->batch.chunk[i].chain == chain)
            continue;
        chain = task->batch.chunk[i].chain;
        task->scratch_bytes = max_i64(task->scratch_bytes, (int64_t)chain_scratch_bytes(chain));
        task->decoder_bytes = max_i64(task->decoder_bytes, (int64_t)chain_decoder_bytes(chain));
    }
    task->buffer =
        staging_take_for_coder(task->call.workers.staging, task->scratch_bytes + task->stored_bytes,
                               task->decoder_bytes, error);
    return task->buffer != NULL;
}

bool decode_start(Source *source, const ChunkBatch *batch, const View *into, const ReadCall *call,
                  Error *error) {
    size_t used = offsetof(ChunkBatch, chunk) + (size_t)batch->count * sizeof(LocatedChunk);
    DecodeTask task; // It is large and often holds one chunk, so it is not zeroed.
    task.source = source;
    task.call = *call;
    task.into = *into;
    memcpy(&task.batch, batch, used);
    if (!take_buffer(&task, error))
        return false;
    bool ok = open_file_submit(&source->open, call->workers.pool, call->group, decode_batch, &task,
                               offsetof(DecodeTask, batch) + used, 1, error);
    if (!ok)
        give_back_buffer(&task);
    return ok;
}

// Reads chunked datasets. The main thread looks chunks up, and workers fetch and decode them.
#include "io/file/open_files.h"
#include "io/file/transfer.h"
#include "io/formats/hdf5/input_driver.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    // Small chunks share a task.
    BATCH_CHUNKS = 256,
    BATCH_BYTES = 512 << 10,
    // From this size, only the wanted part of an unfiltered chunk is read, straight to its place.
    DIRECT_BYTES = 64 << 10
};

typedef struct {
    int64_t number; // In the batch's grid.
    int64_t size;
    int64_t address; // Without one, the bytes are in the buffer already.
    uint32_t skipped;
} Chunk;

// Its buffer holds scratch space, then each chunk's stored bytes.
typedef struct {
    Source *source;
    Reading reading;
    View into;
    Box grid;
    uint8_t *buffer;
    int64_t scratch_bytes, stored_bytes, decoder_bytes;
    int count;
    Chunk chunk[BATCH_CHUNKS];
} Batch;

static Box chunk_box(const Batch *batch, const Chunk *chunk) {
    return box_tile(&batch->grid, batch->source->chunk, chunk->number);
}

// A file that has changed meanwhile is the likelier cause, so it is looked for first.
static bool fail_chunk(const Source *source, const Box *box, const char *verdict, const char *cause,
                       Error *error) {
    if (!file_check_unchanged(source->file, source->descriptor, error))
        return false;
    Text corner = {""};
    for (int axis = AXES - source->shape.rank, used = 0; axis < AXES; axis++)
        used += snprintf(corner.text + used, sizeof corner.text - (size_t)used, "%s%" PRId64,
                         used ? ", " : "", box->start[axis]);
    return error_fail(error, "in '%s', the chunk of '%s' at (%s) %s: %s; %s", source->file->path,
                      source->dataset, corner.text, verdict, cause,
                      cause == FAULT_NO_MEMORY ? "lower run.host_memory or run.threads"
                                               : "restore the file from a good copy");
}

static bool decode_chunk(const Batch *batch, const Chunk *chunk, const uint8_t *stored,
                         Error *error) {
    const Source *source = batch->source;
    Box whole = chunk_box(batch, chunk), wanted = box_intersect(&whole, &batch->into.box);
    View part = view_part(&batch->into, &wanted);
    bool in_place = box_voxels(&wanted) == box_voxels(&whole) && view_is_dense(&part);
    const uint8_t *voxels;
    Fault fault = chain_decode(&source->chain, chunk->skipped, (Bytes){stored, (size_t)chunk->size},
                               batch->buffer, in_place ? (uint8_t *)part.data : NULL, &voxels);
    if (fault)
        return fail_chunk(source, &whole,
                          fault == FAULT_NO_MEMORY ? "cannot be decoded" : "is corrupt", fault,
                          error);
    if (!in_place) {
        View decoded = view_dense((void *)voxels, part.type, &whole);
        view_copy(&part, &decoded, &wanted);
    }
    if (source->swapped)
        view_swap_bytes(&part);
    return true;
}

static void batch_give_buffer(const Batch *batch) {
    staging_give(batch->reading.workers.staging, batch->buffer,
                 batch->scratch_bytes + batch->stored_bytes + batch->decoder_bytes);
}

// Neighbours in the file share one call.
static bool batch_read(const Batch *batch, Error *error) {
    const Source *source = batch->source;
    uint8_t *stored = batch->buffer + batch->scratch_bytes;
    for (int i = 0; i < batch->count;) {
        int64_t address = batch->chunk[i].address, bytes = batch->chunk[i++].size;
        while (address != NO_ADDRESS && i < batch->count &&
               batch->chunk[i].address == address + bytes)
            bytes += batch->chunk[i++].size;
        if (address != NO_ADDRESS &&
            !posix_read(source->descriptor, stored, bytes, address, source->file->path, error))
            return false;
        stored += bytes;
    }
    pool_account(batch->reading.workers.pool, batch->reading.group, batch->stored_bytes, 0);
    return true;
}

static bool batch_decode(const void *context, int64_t index, Error *error) {
    (void)index;
    const Batch *batch = context;
    const uint8_t *stored = batch->buffer + batch->scratch_bytes;
    bool ok = batch_read(batch, error);
    for (int i = 0; ok && i < batch->count; stored += batch->chunk[i++].size)
        ok = decode_chunk(batch, &batch->chunk[i], stored, error);
    batch_give_buffer(batch);
    handles_leave(batch->source);
    return ok;
}

static bool batch_locate(Batch *batch, Error *error) {
    const Source *source = batch->source;
    uint8_t *stored = batch->buffer + batch->scratch_bytes;
    for (int i = 0; i < batch->count; stored += batch->chunk[i++].size) {
        Chunk *chunk = &batch->chunk[i];
        Box box = chunk_box(batch, chunk);
        hsize_t corner[AXES];
        hdf5_dims(box.start, source->shape.rank, corner);
        if (!input_driver_find_chunk(source->handle, corner, stored, chunk->size, &chunk->skipped,
                                     &chunk->address))
            return fail_chunk(source, &box, "cannot be read", hdf5_cause().text, error);
    }
    return true;
}

static bool is_read_directly(const Source *source) {
    return !source->filtered && source->chain.chunk_bytes >= DIRECT_BYTES;
}

int64_t chunked_staging_bytes(const Source *source) {
    const CodecChain *chain = &source->chain;
    return is_read_directly(source) ? 0
                                    : (int64_t)(chain->chunk_bytes + chain_scratch_bytes(chain) +
                                                chain_decoder_bytes(chain));
}

// Gives the buffer back, or passes it to a task.
static bool batch_start(const Batch *batch, Error *error) {
    const Chunk *first = &batch->chunk[0];
    if (is_read_directly(batch->source) && first->address != NO_ADDRESS &&
        first->size == (int64_t)batch->source->chain.chunk_bytes) {
        Box whole = chunk_box(batch, first), wanted = box_intersect(&whole, &batch->into.box);
        View part = view_part(&batch->into, &wanted);
        batch_give_buffer(batch);
        return contiguous_start(batch->source, &whole, first->address, &part, &batch->reading,
                                error);
    }
    size_t used = offsetof(Batch, chunk) + (size_t)batch->count * sizeof(Chunk);
    bool ok = handles_submit(batch->source, &batch->reading, batch_decode, batch, used, 1, error);
    if (!ok)
        batch_give_buffer(batch);
    return ok;
}

// Leaves the batch empty.
static bool batch_submit(Batch *batch, Error *error) {
    if (batch->count == 0)
        return true;
    batch->buffer = staging_take_for_coder(batch->reading.workers.staging,
                                           batch->scratch_bytes + batch->stored_bytes,
                                           batch->decoder_bytes, error);
    if (!batch->buffer)
        return false;
    bool located = batch_locate(batch, error);
    if (!located)
        batch_give_buffer(batch);
    bool ok = located && batch_start(batch, error);
    batch->count = 0;
    batch->stored_bytes = 0;
    return ok;
}

// Gives a size of zero for a chunk that was never written. False if only H5Dread() can tell.
static bool look_up(const Source *source, const Box *box, Chunk *chunk) {
    hsize_t corner[AXES], size = 0;
    hdf5_dims(box->start, source->shape.rank, corner);
    if (H5Dget_chunk_storage_size(source->handle, corner, &size) < 0)
        return strstr(hdf5_cause().text, "storage is not allocated") != NULL;
    chunk->size = (int64_t)size;
    return size <= (hsize_t)source->file->size;
}

static bool is_raw_edge(const Source *source, const Box *box) {
    Box whole = shape_box(&source->shape), inside = box_intersect(&whole, box);
    return source->has_raw_edges && box_voxels(&inside) < box_voxels(box);
}

static bool start_chunk(Batch *batch, int64_t number, Error *error) {
    Source *source = batch->source;
    Chunk chunk = {.number = number, .address = NO_ADDRESS};
    Box whole = chunk_box(batch, &chunk), wanted = box_intersect(&whole, &batch->into.box);
    View part = view_part(&batch->into, &wanted);
    int64_t chunk_bytes = (int64_t)source->chain.chunk_bytes;
    if (is_raw_edge(source, &whole) || !look_up(source, &whole, &chunk))
        return library_read(source, &part, &batch->reading, error);
    if (chunk.size == 0)
        return fill_start(source, &part, &batch->reading, error);
    batch->chunk[batch->count++] = chunk;
    batch->stored_bytes += chunk.size;
    bool has_room = !is_read_directly(source) && batch->count < BATCH_CHUNKS &&
                    (batch->count + 1) * chunk_bytes <= BATCH_BYTES;
    return has_room || batch_submit(batch, error);
}

bool chunked_start(Source *source, const View *into, const Reading *reading, Error *error) {
    Batch batch = {.source = source,
                   .reading = *reading,
                   .into = *into,
                   .grid = box_round_out(&into->box, source->chunk),
                   .scratch_bytes = (int64_t)chain_scratch_bytes(&source->chain),
                   .decoder_bytes = (int64_t)chain_decoder_bytes(&source->chain)};
    bool ok = handles_open(source, true, error);
    for (int64_t i = 0, count = box_tile_count(&batch.grid, source->chunk); ok && i < count; i++)
        ok = start_chunk(&batch, i, error);
    return ok && batch_submit(&batch, error);
}

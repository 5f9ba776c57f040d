#include "tests/unit/coding_rig.h"

#include "kernels/codec/host.h"

#include <stdlib.h>
#include <string.h>

enum { POISON_BYTE = 0xfe };

#define MUST(rig, call)                                                                            \
    do {                                                                                           \
        if (!(call))                                                                               \
            fail_msg("%s", (rig)->error.message);                                                  \
    } while (0)

// One batch with all the memory that it needs.
typedef struct {
    const Backend *backend;
    Error error;
    Pool *pool;
    Queue *queue;
    Buffer voxels, scratch;
    DeviceBatch batch;
} CodingRig;

void rig_test_on_card(void **state) {
    Error why = {.message = "this build has no CUDA"};
    if (!backend_cuda() || backend_cuda()->count_devices(&why) <= 0) {
        print_message("Skipped, since %s\n", why.message);
        skip();
    }
    ((CMUnitTestFunction)*state)(&(void *){"cuda"});
}

static const Backend *choose_backend(const char *name) {
    teams_run_backwards = strcmp(name, "backwards") == 0;
    return strcmp(name, "cuda") == 0 ? backend_cuda() : backend_simulated();
}

static void rig_open(CodingRig *rig, const char *name, const ChunkCoding *coding,
                     const View *host) {
    *rig = (CodingRig){.backend = choose_backend(name), .batch.coding = *coding};
    MUST(rig, rig->backend->select(0, &rig->error));
    MUST(rig, rig->pool = pool_start(1, &rig->error));
    MUST(rig, rig->queue = rig->backend->queue_open(rig->pool, &rig->error));
    rig->voxels.layout = buffer_layout(host->type, host->box.count);
    MUST(rig, rig->backend->allocate(&rig->voxels, &rig->error));
    MUST(rig, rig->backend->fill(rig->queue, &rig->voxels, POISON_BYTE, &rig->error));
    rig->batch.voxels = buffer_view(&rig->voxels, host->type, &host->box);
    Box grid = box_round_out(&host->box, coding->chunk);
    rig->batch.count = box_tile_count(&grid, coding->chunk);
}

// The table of chunks and the stored bytes share one piece of pinned memory.
static void rig_allocate(CodingRig *rig, int64_t stored_bytes, int64_t scratch_bytes) {
    DeviceBatch *batch = &rig->batch;
    int64_t table_bytes = batch->count * (int64_t)sizeof(StoredChunk);
    int64_t bytes = round_up(table_bytes, 16) + stored_bytes;
    batch->chunks = calloc((size_t)bytes, 1);
    assert_non_null(batch->chunks);
    MUST(rig, rig->backend->pin(batch->chunks, bytes, &rig->error));
    batch->stored = (uint8_t *)batch->chunks + round_up(table_bytes, 16);
    batch->stored_bytes = stored_bytes;
    Box grid = box_round_out(&batch->voxels.box, batch->coding.chunk);
    for (int64_t i = 0; i < batch->count; i++)
        memcpy(batch->chunks[i].corner, box_tile(&grid, batch->coding.chunk, i).start,
               sizeof grid.start);
    rig->scratch.layout = (BufferLayout){0, scratch_bytes, 1, 1};
    MUST(rig, rig->backend->allocate(&rig->scratch, &rig->error));
    MUST(rig, rig->backend->fill(rig->queue, &rig->scratch, POISON_BYTE, &rig->error));
    batch->scratch = rig->scratch.data;
}

static void rig_wait(CodingRig *rig) {
    bool is_idle = false;
    MUST(rig, rig->backend->poll(rig->queue, true, &is_idle, &(QueueTotals){0}, &rig->error));
}

static void rig_close(CodingRig *rig) {
    MUST(rig, rig->backend->queue_close(rig->queue, &rig->error));
    MUST(rig, rig->backend->release(&rig->voxels, &rig->error));
    MUST(rig, rig->backend->release(&rig->scratch, &rig->error));
    MUST(rig, rig->backend->unpin(rig->batch.chunks, &rig->error));
    free(rig->batch.chunks);
    pool_stop(rig->pool);
}

void rig_encode_view(void **state, const ChunkCoding *coding, const View *voxels, Blob *streams) {
    CodingRig rig;
    rig_open(&rig, *state, coding, voxels);
    DeviceBatch *batch = &rig.batch;
    int64_t bound = coding_bound(coding);
    rig_allocate(&rig, batch->count * bound, encoding_scratch_bytes(coding, batch->count));
    MUST(&rig, rig.backend->upload(rig.queue, &rig.voxels, voxels, &rig.error));
    MUST(&rig, rig.backend->encode(rig.queue, batch, &rig.error));
    rig_wait(&rig);
    for (int64_t i = 0, offset = 0; i < batch->count; offset += batch->chunks[i++].bytes) {
        assert_int_equal(batch->chunks[i].offset, offset);
        assert_in_range(batch->chunks[i].bytes, !coding->omits_zeros, bound);
        streams[i].size = (size_t)batch->chunks[i].bytes;
        assert_non_null(streams[i].data = malloc(streams[i].size + !streams[i].size));
        memcpy(streams[i].data, batch->stored + offset, streams[i].size);
    }
    rig_close(&rig);
}

void rig_decode_view(void **state, const ChunkCoding *coding, const View *voxels,
                     const Blob *streams, bool *is_declined) {
    CodingRig rig;
    rig_open(&rig, *state, coding, voxels);
    DeviceBatch *batch = &rig.batch;
    int64_t bytes = 0;
    for (int64_t i = 0; i < batch->count; i++)
        bytes += (int64_t)streams[i].size;
    rig_allocate(&rig, bytes, decoding_scratch_bytes(coding, batch->count, bytes));
    for (int64_t i = 0, offset = 0; i < batch->count; offset += batch->chunks[i++].bytes) {
        batch->chunks[i].offset = offset;
        batch->chunks[i].bytes = (int64_t)streams[i].size;
        memcpy(batch->stored + offset, streams[i].data, streams[i].size);
    }
    MUST(&rig, rig.backend->decode(rig.queue, batch, &rig.error));
    MUST(&rig, rig.backend->download(rig.queue, voxels, &rig.voxels, &rig.error));
    rig_wait(&rig);
    for (int64_t i = 0; i < batch->count; i++)
        is_declined[i] = batch->chunks[i].is_declined;
    rig_close(&rig);
}

static View row_view(const ChunkCoding *coding, const void *voxels, int64_t count) {
    Box box = {.count = {1, 1, 1, 1, 1, count * coding->chunk[LAST_AXIS]}};
    return view_dense((void *)voxels, coding->type, &box);
}

void rig_encode_chunks(void **state, const ChunkCoding *coding, const void *voxels, int64_t count,
                       Blob *streams) {
    View view = row_view(coding, voxels, count);
    rig_encode_view(state, coding, &view, streams);
}

void rig_decode_chunks(void **state, const ChunkCoding *coding, void *voxels, int64_t count,
                       const Blob *streams, bool *is_declined) {
    View view = row_view(coding, voxels, count);
    rig_decode_view(state, coding, &view, streams, is_declined);
}

ChunkCoding row_coding(StreamKind stream, DType type, int64_t voxels) {
    return (ChunkCoding){.type = type, .chunk = {1, 1, 1, 1, 1, voxels}, .stream = stream};
}

void blobs_free(Blob *blobs, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        free(blobs[i].data);
}

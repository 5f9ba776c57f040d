#include "io/array/read/cells.h"

#include "io/array/read/cell_file.h"
#include "io/array/read/chunked.h"
#include "io/array/read/contiguous.h"
#include "io/array/read/decode.h"
#include "io/array/read/route.h"
#include "io/array/read/rows.h"
#include "io/file/transfer.h"

#include <stdlib.h>

// A tile is as large as leaves two tasks for each worker, within these limits.
enum { LEAST_TILE_BYTES = 256 << 10, MOST_TILE_BYTES = 4 << 20, MOST_TILE_CHUNKS = 256 };

typedef struct {
    const Source *source;
    ReadCall call;
    View into;
    uint8_t *buffer; // For the decoder's scratch space, then one chunk's stored bytes.
    int64_t buffer_bytes;
} TileTask;

// What one task has done so far.
typedef struct {
    const TileTask *task;
    int64_t bytes_read;
    ChunkCount decoded;
    Path folder_with_gap; // That of the latest file that was absent. Empty if none was.
} TileRead;

// No codec that we know makes a chunk this much larger. Reading such a one could exhaust memory.
static bool is_absurdly_large(const CodecChain *chain, int64_t stored_bytes) {
    return stored_bytes > 2 * (int64_t)chain->chunk_bytes + (1 << 20);
}

// The task's buffer suits the source's typical chunk. Any that needs more gets memory of its own.
static bool fetch_and_decode(TileRead *read, const CellFile *open, const FileIndex *index,
                             StoredPlace place, const Box *whole, const View *part, Error *error) {
    const TileTask *task = read->task;
    if (is_absurdly_large(&index->chain, place.size))
        return decode_fail(task->source, &open->file, whole, "it is far larger than its voxels",
                           error);
    int64_t scratch_bytes = (int64_t)chain_scratch_bytes(&index->chain);
    uint8_t *own = NULL;
    if (scratch_bytes + place.size > task->buffer_bytes &&
        !(own = memory_new((size_t)(scratch_bytes + place.size), 1, error)))
        return false;
    uint8_t *scratch = own ? own : task->buffer, *stored = scratch + scratch_bytes;
    FetchedChunk chunk = {.box = *whole,
                          .file = &open->file,
                          .chain = &index->chain,
                          .swapped = index->swapped,
                          .stored = {stored, (size_t)place.size}};
    bool ok =
        transfer_read(open->descriptor, stored, place.size, place.offset, open->file.path, error) &&
        decode_chunk(task->source, &chunk, scratch, part, error);
    free(own);
    read->bytes_read += place.size;
    if (index->chain.count > 0)
        chunk_count_add(&read->decoded, (ChunkCount){1, (int64_t)index->chain.chunk_bytes});
    return ok;
}

static bool read_chunk(TileRead *read, const CellFile *open, const FileIndex *index,
                       const Box *whole, const View *part, Error *error) {
    const Source *source = read->task->source;
    StoredPlace place = file_index_place(index, &open->cell, whole);
    if (place.size == PLACE_ABSENT) {
        view_fill(part, source->fill);
        return true;
    }
    if (!chunked_reads_directly(source, &index->chain, whole, place.size))
        return fetch_and_decode(read, open, index, place, whole, part, error);
    Fetcher fetcher = {
        .source = source, .other_file = &open->file, .other_descriptor = open->descriptor};
    Segment stored = {&open->file, place.offset, place.size, NULL};
    if (read->task->call.may_bypass_cache) {
        Segment run = contiguous_first_run(whole, &stored, part);
        fetcher.alignment = route_alignment(open->descriptor, &run);
    }
    read->bytes_read += box_voxels(&part->box) * dtype_size(part->type);
    bool ok = contiguous_read(&fetcher, whole, &stored, part, error);
    if (ok && index->swapped)
        view_swap_bytes(part);
    return ok;
}

static bool read_chunks(TileRead *read, const CellFile *open, const FileIndex *index,
                        const View *into, Error *error) {
    Box chunks = file_index_chunks(index, &open->cell, &into->box);
    for (int64_t i = 0, count = box_tile_count(&chunks, index->chunk); i < count; i++) {
        Box whole = box_tile(&chunks, index->chunk, i), wanted = box_intersect(&whole, &into->box);
        View part = view_part(into, &wanted);
        if (!read_chunk(read, open, index, &whole, &part, error))
            return false;
    }
    return true;
}

static bool read_open_file(TileRead *read, const CellFile *open, const View *into, Error *error) {
    const Source *source = read->task->source;
    if (open->descriptor < 0) {
        view_fill(into, source->fill);
        return cell_file_check_absent(open, &read->folder_with_gap, error);
    }
    FileIndex *index = cell_file_index(open, error);
    if (!index)
        return false;
    bool ok;
    if (index->needs_library) {
        ok = source->grid->read(source, &open->file, open->descriptor, &open->cell, into, error);
        read->bytes_read +=
            (int64_t)((double)source->stored_bytes * (double)box_voxels(&into->box) /
                      shape_voxels(&source->shape));
    } else {
        ok = read_chunks(read, open, index, into, error);
    }
    file_index_release(index);
    return ok;
}

static bool read_cell(TileRead *read, const Box *cell, Error *error) {
    Box wanted = box_intersect(cell, &read->task->into.box);
    View part = view_part(&read->task->into, &wanted);
    CellFile open;
    bool ok = cell_file_open(&open, read->task->source, cell, error) &&
              read_open_file(read, &open, &part, error);
    return cell_file_close(&open, ok, error);
}

static void give_back_buffer(const TileTask *task) {
    staging_give(task->call.workers.staging, task->buffer, max_i64(1, task->source->staging_bytes));
}

// All files seem absent once their folder has been moved or unmounted. So before the fill value is
// trusted, the file that describes the array must be seen to be still there.
static bool read_tile(const void *context, int64_t unused, Error *error) {
    (void)unused;
    const TileTask *task = context;
    const int64_t *extent = task->source->grid->cell;
    TileRead read = {.task = task};
    Box cells = box_round_out(&task->into.box, extent);
    bool ok = true;
    for (int64_t i = 0, count = box_tile_count(&cells, extent); ok && i < count; i++) {
        Box cell = box_tile(&cells, extent, i);
        ok = read_cell(&read, &cell, error);
    }
    pool_account(task->call.workers.pool, task->call.group, read.bytes_read, 0);
    pool_count_chunks(task->call.workers.pool, task->call.group, read.decoded);
    give_back_buffer(task);
    return ok &&
           (!read.folder_with_gap.text[0] || file_check_unchanged(task->source->file, -1, error));
}

static bool start_tile(TileTask *task, Error *error) {
    int64_t bytes = task->source->staging_bytes;
    int64_t decoder_bytes = min_i64(bytes, (int64_t)chain_decoder_bytes(&task->source->chain));
    task->buffer_bytes = max_i64(1, bytes - decoder_bytes);
    task->buffer = staging_take_for_coder(task->call.workers.staging, task->buffer_bytes,
                                          decoder_bytes, error);
    if (!task->buffer)
        return false;
    bool ok = pool_submit(task->call.workers.pool, task->call.group, read_tile, task, sizeof *task,
                          1, error);
    if (!ok)
        give_back_buffer(task);
    return ok;
}

// Tiles cut no chunk that has to be read whole. Returns the box that they cut up.
static Box choose_tiles(const Source *source, const Box *box, int threads, int64_t tile[AXES]) {
    static const int64_t VOXEL[AXES] = {1, 1, 1, 1, 1, 1};
    const int64_t *unit = source->filtered || source->staging_bytes > 0 ? source->chunk : VOXEL;
    Box grid = box_round_out(box, unit), units = grid;
    for (int axis = 0; axis < AXES; axis++)
        units.count[axis] /= unit[axis];
    int width = dtype_size(source->type);
    int64_t share = box_voxels(&grid) / (2 * (int64_t)threads) * width;
    int64_t bytes = min_i64(MOST_TILE_BYTES, max_i64(LEAST_TILE_BYTES, share));
    int64_t count = max_i64(1, bytes / width / extent_voxels(unit));
    box_slab_tile(&units, unit == VOXEL ? count : min_i64(count, MOST_TILE_CHUNKS), tile);
    for (int axis = 0; axis < AXES; axis++)
        tile[axis] *= unit[axis];
    return grid;
}

bool cells_start(Source *source, const View *into, const ReadCall *call, Error *error) {
    int64_t tile[AXES];
    Box grid = choose_tiles(source, &into->box, pool_threads(call->workers.pool), tile);
    for (int64_t i = 0, count = box_tile_count(&grid, tile); i < count; i++) {
        Box box = box_tile(&grid, tile, i), wanted = box_intersect(&box, &into->box);
        TileTask task = {.source = source, .call = *call, .into = view_part(into, &wanted)};
        if (!start_tile(&task, error))
            return false;
    }
    return true;
}

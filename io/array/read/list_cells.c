#include "io/array/read/list_cells.h"

#include "io/array/read/cell_file.h"
#include "io/array/read/list_chunks.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const Source *source;
    Box cells;
    FileIndex **indices; // One for each cell. It stays NULL where there is no file.
} Indexing;

static bool index_cell(const void *context, int64_t number, Error *error) {
    const Indexing *indexing = context;
    Box cell = box_tile(&indexing->cells, indexing->source->grid->cell, number);
    CellFile open;
    bool ok = cell_file_open(&open, indexing->source, &cell, error);
    if (ok && open.descriptor >= 0) {
        indexing->indices[number] = cell_file_index(&open, error);
        ok = indexing->indices[number] != NULL;
    }
    return cell_file_close(&open, ok, error);
}

static bool index_cells(const Indexing *indexing, int64_t count, Pool *pool, Error *error) {
    TaskGroup group = {0};
    Pool *lane = pool_lane(pool, LANE_DISK_READS, error);
    return lane &&
           pool_submit(lane, &group, index_cell, indexing, sizeof *indexing, count, error) &&
           pool_wait(pool, &group, error);
}

static bool is_typical(const Source *source, const FileIndex *index) {
    return index && !index->needs_library && index->swapped == source->swapped &&
           memcmp(index->chunk, source->chunk, sizeof index->chunk) == 0;
}

static bool list_cell(ChunkList *list, Source *source, const Box *cell, const FileIndex *index,
                      const View *into, Error *error) {
    if (!is_typical(source, index)) {
        list->is_unusable = true;
        return true;
    }
    Box wanted = box_intersect(cell, &into->box), chunks = file_index_chunks(index, cell, &wanted);
    View part = view_part(into, &wanted);
    bool ok = true;
    for (int64_t i = 0, count = box_tile_count(&chunks, index->chunk);
         ok && !list->is_unusable && i < count; i++) {
        Box whole = box_tile(&chunks, index->chunk, i);
        StoredPlace place = file_index_place(index, cell, &whole);
        LocatedChunk chunk = {.state = place.size == PLACE_ABSENT ? CHUNK_ABSENT : CHUNK_STORED,
                              .chain = &index->chain,
                              .offset = place.offset,
                              .size = place.size};
        ok = chunk_list_add_one(list, source, &chunk, index, &whole, &part, error);
    }
    return ok;
}

bool cells_list(ChunkList *list, Source *source, const View *into, Error *error) {
    const int64_t *extent = source->grid->cell;
    Indexing indexing = {source, box_round_out(&into->box, extent), NULL};
    int64_t count = box_tile_count(&indexing.cells, extent);
    if (count > list->most_chunks - list->batch.count) {
        list->is_unusable = true;
        return true;
    }
    indexing.indices = memory_new((size_t)count, sizeof(FileIndex *), error);
    if (!indexing.indices)
        return false;
    bool ok = index_cells(&indexing, count, list->pool, error);
    for (int64_t i = 0; i < count; i++) {
        Box cell = box_tile(&indexing.cells, extent, i);
        if (ok && !list->is_unusable)
            ok = list_cell(list, source, &cell, indexing.indices[i], into, error);
        file_index_release(indexing.indices[i]);
    }
    free((void *)indexing.indices);
    return ok;
}

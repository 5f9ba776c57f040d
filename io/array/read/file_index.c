#include "io/array/read/file_index.h"

#include "core/hash.h"
#include "core/memory.h"

#include <pthread.h>
#include <stdlib.h>

// Each cell has one slot that it may be cached in, and neighbours have different ones.
enum { CACHE_SLOTS = 1 << 14, CACHE_BYTES = 16 << 20 };

struct IndexCache {
    pthread_mutex_t lock;
    uint64_t grids;
    int64_t bytes;
    int next_victim; // It goes round the slots, so an index is dropped at most once a round.
    FileIndex *slot[CACHE_SLOTS];
};

static int64_t index_bytes(int64_t count) {
    return (int64_t)sizeof(FileIndex) + count * (int64_t)sizeof(StoredPlace);
}

FileIndex *file_index_new(int64_t count, Error *error) {
    FileIndex *index = memory_new(1, (size_t)index_bytes(count), error);
    if (!index)
        return NULL;
    index->count = count;
    index->places = (StoredPlace *)(index + 1);
    index->users = 1;
    return index;
}

void file_index_release(FileIndex *index) {
    if (index && --index->users == 0)
        free(index);
}

Box file_index_chunks(const FileIndex *index, const Box *cell, const Box *box) {
    Box chunks = *box;
    for (int axis = 0; axis < AXES; axis++)
        chunks.start[axis] -= cell->start[axis];
    chunks = box_round_out(&chunks, index->chunk);
    for (int axis = 0; axis < AXES; axis++)
        chunks.start[axis] += cell->start[axis];
    return chunks;
}

StoredPlace file_index_place(const FileIndex *index, const Box *cell, const Box *chunk) {
    int64_t number = 0;
    for (int axis = 0; axis < AXES; axis++)
        number = number * divide_up(cell->count[axis], index->chunk[axis]) +
                 (chunk->start[axis] - cell->start[axis]) / index->chunk[axis];
    return index->places[number];
}

IndexCache *index_cache_new(Error *error) {
    IndexCache *cache = memory_new(1, sizeof *cache, error);
    if (cache)
        cache->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    return cache;
}

void index_cache_free(IndexCache *cache) {
    for (int i = 0; cache && i < CACHE_SLOTS; i++)
        file_index_release(cache->slot[i]);
    free(cache);
}

uint64_t index_cache_new_grid(IndexCache *cache) {
    return ++cache->grids;
}

static FileIndex **slot_of(IndexCache *cache, uint64_t grid, int64_t cell) {
    return &cache->slot[(hash_word(HASH_START, grid) + (uint64_t)cell) % CACHE_SLOTS];
}

FileIndex *index_cache_find(IndexCache *cache, uint64_t grid, int64_t cell) {
    pthread_mutex_lock(&cache->lock);
    FileIndex *index = *slot_of(cache, grid, cell);
    if (index && index->grid == grid && index->cell == cell)
        index->users++;
    else
        index = NULL;
    pthread_mutex_unlock(&cache->lock);
    return index;
}

static void empty_slot(IndexCache *cache, FileIndex **slot) {
    cache->bytes -= *slot ? index_bytes((*slot)->count) : 0;
    file_index_release(*slot);
    *slot = NULL;
}

void index_cache_add(IndexCache *cache, FileIndex *index) {
    pthread_mutex_lock(&cache->lock);
    FileIndex **slot = slot_of(cache, index->grid, index->cell);
    empty_slot(cache, slot);
    while (cache->bytes > 0 && cache->bytes + index_bytes(index->count) > CACHE_BYTES) {
        empty_slot(cache, &cache->slot[cache->next_victim]);
        cache->next_victim = (cache->next_victim + 1) % CACHE_SLOTS;
    }
    index->users++;
    *slot = index;
    cache->bytes += index_bytes(index->count);
    pthread_mutex_unlock(&cache->lock);
}

#include "io/array/write/spread/places.h"

#include "io/array/write/spread/grid.h"

#include <stdlib.h>

static int compare_places(const void *first, const void *second) {
    const ChunkPlace *a = first, *b = second;
    if (a->number != b->number)
        return a->number > b->number ? 1 : -1;
    return (a->home > b->home) - (a->home < b->home);
}

SortedPlaces places_sort(const ArraySpec *array, StoredWork *work) {
    for (size_t i = 0; i < work->chunk_count; i++)
        work->chunks[i].number = grid_chunk_position(array, work->chunks[i].number);
    if (work->chunk_count > 1)
        qsort(work->chunks, work->chunk_count, sizeof(ChunkPlace), compare_places);
    return (SortedPlaces){work->chunks, (int64_t)work->chunk_count};
}

static int64_t count_before(const SortedPlaces *all, int64_t position) {
    int64_t low = 0, high = all->count;
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (all->places[middle].number < position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

SortedPlaces places_of_files(const ArraySpec *array, const SortedPlaces *all, int64_t first,
                             int64_t end) {
    int64_t chunks = grid_chunks_a_file(array), before = count_before(all, first * chunks);
    int64_t count = count_before(all, end * chunks) - before;
    return (SortedPlaces){count > 0 ? all->places + before : NULL, count};
}

int64_t places_end_in_file(const SortedPlaces *places) {
    int64_t end = 0;
    for (int64_t i = 0; i < places->count; i++)
        if (places->places[i].home == 0)
            end = max_i64(end, places->places[i].offset + places->places[i].bytes);
    return end;
}

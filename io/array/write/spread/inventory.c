#include "io/array/write/spread/inventory.h"

#include "io/array/write/spread/grid.h"
#include "io/array/write/spread/places.h"
#include "io/array/write/spread/slices.h"
#include "io/file/file.h"
#include "io/resume/partial_files.h"

#include <stdlib.h>

typedef struct {
    const PartialArray *array;
    atomic_bool *has_lost;
    SortedPlaces places; // Of a chunked array.
    Box box;             // Of slices: the stored box that is being checked.
} Inventory;

// Gives the file's size, and notes a loss if that is below `least`.
static int64_t measure(const Inventory *inventory, const Path *path, int64_t least, Error *error) {
    int64_t size = file_size(path->text, error);
    if (size < least)
        atomic_store(inventory->has_lost, true);
    return size;
}

static bool trim(const Inventory *inventory, const Path *path, int64_t end, Error *error) {
    if (end == 0)
        return file_remove(path->text, error);
    return measure(inventory, path, end, error) > end ? file_resize_path(path->text, end, error)
                                                      : error->status == STATUS_DONE;
}

static bool trim_shard(const void *context, int64_t number, Error *error) {
    const Inventory *inventory = context;
    const PartialArray *array = inventory->array;
    SortedPlaces places =
        places_of_files(&array->file.array, &inventory->places, number, number + 1);
    Path path = grid_file_path(array, number);
    return trim(inventory, &path, places_end_in_file(&places), error);
}

static bool find_file(const void *context, int64_t number, Error *error) {
    const Inventory *inventory = context;
    Path path = grid_file_path(inventory->array, number);
    (void)measure(inventory, &path, 0, error);
    return error->status == STATUS_DONE;
}

// Its size says nothing: a chunk may be journalled before its block is, and a run that did the
// block again may have been killed as it rewrote the file.
static bool check_chunk(const void *context, int64_t index, Error *error) {
    const Inventory *inventory = context;
    return find_file(inventory, inventory->places.places[index].number, error);
}

static bool check_slice(const void *context, int64_t index, Error *error) {
    const Inventory *inventory = context;
    const ArraySpec *spec = &inventory->array->file.array;
    Box part = box_tile(&inventory->box, spec->storage.per_file, index);
    int64_t number = grid_file_holding(spec, part.start);
    FileLayout layout = slice_layout(inventory->array, number);
    FileRange range = layout_range(&layout, &part);
    Path path = grid_file_path(inventory->array, number);
    (void)measure(inventory, &path, range.offset + range.bytes, error);
    return error->status == STATUS_DONE;
}

static bool run_tasks(const Inventory *inventory, Task task, int64_t count, Error *error) {
    Pool *pool = inventory->array->file.workers->pool;
    TaskGroup group = {0};
    return count == 0 ||
           (pool_submit(pool, &group, task, inventory, sizeof *inventory, count, error) &&
            pool_wait(pool, &group, error));
}

static bool check_slices(Inventory *inventory, StoredWork *work, Error *error) {
    stored_work_coalesce(work);
    for (size_t i = 0; i < work->box_count; i++) {
        inventory->box = work->boxes[i];
        int64_t count =
            box_tile_count(&inventory->box, inventory->array->file.array.storage.per_file);
        if (!run_tasks(inventory, check_slice, count, error))
            return false;
    }
    return true;
}

static bool trim_spools(const Inventory *inventory, const StoredWork *work, Error *error) {
    const PartialArray *array = inventory->array;
    int64_t *ends = stored_work_ends(work, array->state->ranks, error);
    bool ok = ends != NULL;
    for (int64_t rank = 0; ok && rank < array->state->ranks; rank++) {
        Path spool = partial_spool(array->stem.text, rank);
        ok = trim(inventory, &spool, ends[rank + 1], error);
    }
    free(ends);
    return ok;
}

static bool check_chunks(Inventory *inventory, StoredWork *work, Error *error) {
    const ArraySpec *spec = &inventory->array->file.array;
    inventory->places = places_sort(spec, work);
    if (!spec->storage.sharded)
        return run_tasks(inventory, check_chunk, inventory->places.count, error);
    return trim_spools(inventory, work, error) &&
           run_tasks(inventory, trim_shard, grid_file_count(spec), error);
}

bool inventory_take(const PartialArray *array, StoredWork *work, bool *is_intact, Error *error) {
    atomic_bool has_lost = false;
    Inventory inventory = {.array = array, .has_lost = &has_lost};
    bool ok = array->file.array.storage.chunked ? check_chunks(&inventory, work, error)
                                                : check_slices(&inventory, work, error);
    *is_intact = !has_lost;
    return ok;
}

// Numbers the places by their files, and keeps one for each file.
static SortedPlaces one_place_a_file(const ArraySpec *spec, StoredWork *work) {
    SortedPlaces all = places_sort(spec, work);
    int64_t count = 0, chunks_a_file = grid_chunks_a_file(spec);
    for (int64_t i = 0; i < all.count; i++) {
        int64_t number = all.places[i].number / chunks_a_file;
        if (count == 0 || work->chunks[count - 1].number != number)
            work->chunks[count++].number = number;
    }
    return (SortedPlaces){work->chunks, count};
}

static bool find_journalled_files(Inventory *inventory, Error *error) {
    JournalledArray journalled = array_journalled(inventory->array);
    StoredWork work = {0};
    bool ok = journal_read_all(&journalled, &work, error);
    inventory->places = one_place_a_file(&inventory->array->file.array, &work);
    ok = ok && run_tasks(inventory, check_chunk, inventory->places.count, error);
    stored_work_free(&work);
    return ok;
}

bool inventory_confirm(const PartialArray *array, Error *error) {
    const ArraySpec *spec = &array->file.array;
    atomic_bool has_lost = false;
    Inventory inventory = {.array = array, .has_lost = &has_lost};
    bool ok = spec->storage.chunked
                  ? find_journalled_files(&inventory, error)
                  : run_tasks(&inventory, find_file, grid_file_count(spec), error);
    return ok && (!has_lost || grid_fail_removed(array, error));
}

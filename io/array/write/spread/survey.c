#include "io/array/write/spread/survey.h"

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
} FileSurvey;

// Gives the file's size, and notes a loss if that is below `least`.
static int64_t measure(const FileSurvey *survey, const Path *path, int64_t least, Error *error) {
    int64_t size = file_size(path->text, error);
    if (size < least)
        atomic_store(survey->has_lost, true);
    return size;
}

static bool trim(const FileSurvey *survey, const Path *path, int64_t end, Error *error) {
    if (end == 0)
        return file_remove(path->text, error);
    return measure(survey, path, end, error) > end ? file_resize_path(path->text, end, error)
                                                   : error->status == STATUS_DONE;
}

static bool trim_shard(const void *context, int64_t number, Error *error) {
    const FileSurvey *survey = context;
    const PartialArray *array = survey->array;
    SortedPlaces places = places_of_files(&array->file.array, &survey->places, number, number + 1);
    Path path = grid_file_path(array, number);
    return trim(survey, &path, places_end_in_file(&places), error);
}

// Its size says nothing: a chunk may be journalled before its block is, and a run that did the
// block again may have been killed as it rewrote the file.
static bool check_chunk(const void *context, int64_t index, Error *error) {
    const FileSurvey *survey = context;
    Path path = grid_file_path(survey->array, survey->places.places[index].number);
    (void)measure(survey, &path, 0, error);
    return error->status == STATUS_DONE;
}

static bool check_slice(const void *context, int64_t index, Error *error) {
    const FileSurvey *survey = context;
    const ArraySpec *spec = &survey->array->file.array;
    Box part = box_tile(&survey->box, spec->storage.per_file, index);
    int64_t number = grid_file_holding(spec, part.start);
    FileLayout layout = slice_layout(survey->array, number);
    FileRange range = layout_range(&layout, &part);
    Path path = grid_file_path(survey->array, number);
    (void)measure(survey, &path, range.offset + range.bytes, error);
    return error->status == STATUS_DONE;
}

static bool run_tasks(const FileSurvey *survey, Task task, int64_t count, Error *error) {
    Pool *pool = survey->array->file.workers->pool;
    TaskGroup group = {0};
    return count == 0 || (pool_submit(pool, &group, task, survey, sizeof *survey, count, error) &&
                          pool_wait(pool, &group, error));
}

static bool survey_slices(FileSurvey *survey, StoredWork *work, Error *error) {
    stored_work_coalesce(work);
    for (size_t i = 0; i < work->box_count; i++) {
        survey->box = work->boxes[i];
        int64_t count = box_tile_count(&survey->box, survey->array->file.array.storage.per_file);
        if (!run_tasks(survey, check_slice, count, error))
            return false;
    }
    return true;
}

static bool trim_spools(const FileSurvey *survey, const StoredWork *work, Error *error) {
    const PartialArray *array = survey->array;
    int64_t *ends = stored_work_ends(work, array->state->ranks, error);
    bool ok = ends != NULL;
    for (int64_t rank = 0; ok && rank < array->state->ranks; rank++) {
        Path spool = partial_spool(array->stem.text, rank);
        ok = trim(survey, &spool, ends[rank + 1], error);
    }
    free(ends);
    return ok;
}

static bool survey_chunks(FileSurvey *survey, StoredWork *work, Error *error) {
    const ArraySpec *spec = &survey->array->file.array;
    survey->places = places_sort(spec, work);
    if (!spec->storage.sharded)
        return run_tasks(survey, check_chunk, survey->places.count, error);
    return trim_spools(survey, work, error) &&
           run_tasks(survey, trim_shard, grid_file_count(spec), error);
}

bool survey_files(const PartialArray *array, StoredWork *work, bool *is_intact, Error *error) {
    atomic_bool has_lost = false;
    FileSurvey survey = {.array = array, .has_lost = &has_lost};
    bool ok = array->file.array.storage.chunked ? survey_chunks(&survey, work, error)
                                                : survey_slices(&survey, work, error);
    *is_intact = !has_lost;
    return ok;
}

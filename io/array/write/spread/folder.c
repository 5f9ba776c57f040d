#include "io/array/write/spread/folder.h"

#include "io/array/write/room.h"
#include "io/array/write/siblings.h"
#include "io/array/write/spread/grid.h"
#include "io/array/write/spread/indexing.h"
#include "io/array/write/spread/inventory.h"
#include "io/array/write/spread/shards.h"
#include "io/array/write/spread/slices.h"
#include "io/file/cache.h"
#include "io/file/file.h"
#include "io/file/file_error.h"
#include "io/resume/partial_files.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

// Somebody who empties the folder during a run removes this file too. The commit thus notices even
// if files were made again after that.
static Path mark_of(const PartialArray *array) {
    return path_printf("%s/.volproc-unfinished", array->file.path.text);
}

bool folder_open_outline(PartialArray *array, Error *error) {
    const FolderWriting *folder = array->format->folder;
    if (!folder->open_outline)
        return true;
    array->outline = folder->open_outline(&array->file, &array->setup.offset, error);
    return array->outline != NULL;
}

// Makes the folders that lead from the output's own to this file.
static bool make_folders_to(const PartialArray *array, const char *path, Error *error) {
    int code = file_make_folders_to(path, strlen(array->file.output->file));
    return code == 0 || file_error_write(path_folder(path).text, code, error);
}

static bool begin_array(const PartialArray *array, StoredWork *work, Error *error) {
    const ArrayFile *file = &array->file;
    if (work->voxels > 0)
        warnings_add(file->warnings, "'%s' has lost voxels that were stored; it is begun again",
                     file->path.text);
    stored_work_free(work);
    JournalledArray journalled = array_journalled(array);
    return journal_clear_all(&journalled, error) && file_remove_tree(file->path.text, error) &&
           partial_remove_spools(array->stem.text, array->state, error);
}

static WriteMethod choose_method(const PartialArray *array) {
    const ArraySpec *spec = &array->file.array;
    WriteConditions conditions = {.chunked = spec->storage.chunked,
                                  .bytes = extent_voxels(spec->storage.per_file) *
                                           dtype_size(spec->type),
                                  .disk = disk_kind(array->file.path.text),
                                  .one_node = !array_spans_nodes(array)};
    return write_method_for_many_files(&conditions, spec->storage.sharded);
}

static bool prepare_array(PartialArray *array, StoredWork *work, Error *error) {
    JournalledArray journalled = array_journalled(array);
    bool *is_continued = &array->setup.is_continued;
    Path mark = mark_of(array);
    if (!journal_read_all(&journalled, work, error) ||
        (work->voxels > 0 && !inventory_take(array, work, is_continued, error)) ||
        (!*is_continued && !begin_array(array, work, error)) ||
        !make_folders_to(array, array->stem.text, error) ||
        !make_folders_to(array, mark.text, error))
        return false;
    array->setup.method = choose_method(array);
    array->setup.is_stored = work->voxels == extent_voxels(array->file.array.shape.length);
    return file_resize_path(mark.text, 0, error) &&
           (array->file.array.storage.chunked || slices_create(array, error));
}

bool folder_prepare(const PartialArray *first, ArraySetup *setups, Error *error) {
    int64_t needed = 0;
    bool ok = true;
    for (int i = 0; ok && i < array_sibling_count(first); i++) {
        PartialArray array = array_sibling(first, i);
        const ArraySpec *spec = &array.file.array;
        StoredWork work = {0};
        ok = folder_open_outline(&array, error) && prepare_array(&array, &work, error);
        needed += array_bytes(spec) - work.voxels * dtype_size(spec->type);
        setups[i] = array.setup;
        stored_work_free(&work);
        folder_close(&array);
    }
    return ok && room_check(first, needed, error);
}

bool folder_open(PartialArray *array, Error *error) {
    array->target = array->file.path;
    cache_forget_name(mark_of(array).text); // This node may know an earlier folder of the name.
    cache_forget_name(array->target.text);
    array->descriptor = open(array->target.text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (array->descriptor < 0)
        return file_error_write(array->target.text, errno, error);
    if (array->file.array.storage.sharded)
        array->shards = shards_new(array, error);
    return array->shards || !array->file.array.storage.sharded;
}

static bool remove_mark(const PartialArray *array, Error *error) {
    Path mark = mark_of(array);
    if (!file_exists(mark.text, error))
        return grid_fail_removed(array, error);
    return error->status == STATUS_DONE && file_remove(mark.text, error);
}

bool folder_index(const PartialArray *array, int64_t *copied_bytes, Error *error) {
    return !array->shards || indexing_run(array, copied_bytes, error);
}

bool folder_finish(const PartialArray *last, Error *error) {
    const Ranks *ranks = last->file.ranks;
    bool ok = true;
    for (int i = 0; ok && ranks->rank == 0 && i < array_sibling_count(last); i++) {
        PartialArray array = array_sibling(last, i);
        ok = inventory_confirm(&array, error) && remove_mark(&array, error);
    }
    return ranks_agree(ranks, ok && journal_sync_array(last->journal, error), error);
}

void folder_close(PartialArray *array) {
    shards_free(array->shards);
    if (array->outline)
        array->format->folder->close_outline(array->outline);
}

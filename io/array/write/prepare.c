#include "io/array/write/prepare.h"

#include "io/array/write/room.h"
#include "io/file/disk.h"
#include "io/file/file.h"
#include "io/file/stripes.h"
#include "io/resume/partial_files.h"
#include "io/resume/token.h"

#include <stdlib.h>

static WriteMethod choose_method(const PartialArray *array, bool continued) {
    const ArraySpec *spec = &array->file.array;
    const CollectiveWriting *collective = array->format->collective;
    WriteConditions conditions = {.io = array->file.output->io,
                                  .chunked = spec->storage.chunked,
                                  .may_be_collective =
                                      collective && collective->suits(&spec->storage),
                                  .bytes = array_bytes(spec),
                                  .disk = disk_kind(path_folder(array->file.path.text).text),
                                  .one_node = !array_spans_nodes(array),
                                  .continued = continued};
    return write_method_choose(&conditions);
}

// Finds what the run that created the array's file noted about it.
static bool load_setup(PartialArray *array, Error *error) {
    if (array_is_scratch(array))
        return token_read(array->file.path.text, array_bytes(&array->file.array),
                          &array->setup.token, error);
    array->setup.offset = array->state->offset;
    array->setup.created_bytes = array->state->bytes;
    return true;
}

static bool save_setup(PartialArray *array, Claim *claim, Error *error) {
    const char *path = array->file.path.text;
    if (array_is_scratch(array))
        return token_create(path, array_bytes(&array->file.array), &array->setup.token, error);
    array->setup.created_bytes = file_size(path, error);
    if (error->status != STATUS_DONE)
        return false;
    claim->state.offset = array->setup.offset;
    claim->state.bytes = array->setup.created_bytes;
    return claim_save(claim, error);
}

// Appended chunks start where the head will end, once it is copied in front of them.
static bool leave_room_for_head(PartialArray *array, Error *error) {
    const ArrayFile *file = &array->file;
    if (!file_sync_path(file->head.text, error))
        return false;
    array->setup.offset = file_size(file->head.text, error);
    return error->status == STATUS_DONE &&
           file_resize_path(file->path.text, array->setup.offset, error);
}

static bool begin_array(PartialArray *array, Claim *claim, StoredWork *work, Error *error) {
    const ArrayFile *file = &array->file;
    bool is_scratch = array_is_scratch(array), appends = array_appends(array);
    // A lost scratch file takes its token with it, and its journals then read as empty. So do
    // the journals of other contents, which are no loss.
    if (is_scratch ? work->journal_bytes > 0 && array->contents == 0 : work->voxels > 0)
        warnings_add(file->warnings, "'%s' has lost voxels that were stored; it is begun again",
                     file->path.text);
    stored_work_free(work);
    JournalledArray journalled = array_journalled(array);
    return journal_clear_all(&journalled, error) && file_remove(file->path.text, error) &&
           (is_scratch || partial_remove_spools(array->stem.text, array->state, error)) &&
           room_check(array, work, error) &&
           array->format->create(file, appends, &array->setup.offset, error) &&
           (!appends || leave_room_for_head(array, error)) && save_setup(array, claim, error);
}

// Whether the files still hold all that the journals say is stored. `ends` is as in
// stored_work_ends().
static bool files_hold_work(const PartialArray *array, const int64_t *ends, Error *error) {
    if (array_is_scratch(array))
        return true; // Otherwise its journals would not have matched its token.
    int64_t size = file_size(array->file.path.text, error);
    if (!array->file.array.storage.chunked)
        return size > 0 && size == array->setup.created_bytes;
    for (int64_t rank = 0; rank < array->state->ranks; rank++) {
        Path spool = partial_spool(array->stem.text, rank);
        if (max_i64(0, file_size(spool.text, error)) < ends[rank + 1])
            return false;
    }
    return size >= ends[0] && file_size(array->file.head.text, error) == array->setup.offset;
}

// Drops chunks that no journal knows, and whatever an unfinished commit added. It also creates the
// spools that this run needs. `ends` is NULL if the array has just been begun.
static bool trim_chunks(const PartialArray *array, const int64_t *ends, Error *error) {
    for (int64_t rank = 0; rank < array->state->ranks; rank++) {
        Path spool = partial_spool(array->stem.text, rank);
        int64_t end = ends ? ends[rank + 1] : 0;
        bool is_wanted = array->setup.method == WRITE_SPOOLED || end > 0;
        if (is_wanted ? !file_resize_path(spool.text, end, error) : !file_remove(spool.text, error))
            return false;
    }
    return file_resize_path(array->file.path.text, max_i64(ends ? ends[0] : 0, array->setup.offset),
                            error);
}

static bool continue_or_begin(PartialArray *array, Claim *claim, StoredWork *work,
                              const int64_t *ends, Error *error) {
    bool continued = work->voxels > 0 && files_hold_work(array, ends, error);
    if (error->status != STATUS_DONE)
        return false;
    array->setup.method = choose_method(array, continued);
    if (continued)
        return (!array_appends(array) || trim_chunks(array, ends, error)) &&
               room_check(array, work, error);
    return begin_array(array, claim, work, error) &&
           (!array_appends(array) || trim_chunks(array, NULL, error));
}

bool prepare_array(PartialArray *array, Claim *claim, StoredWork *work, Error *error) {
    if (!load_setup(array, error))
        return false;
    JournalledArray journalled = array_journalled(array);
    if (!journal_read_all(&journalled, work, error))
        return false;
    int64_t *ends = stored_work_ends(work, array->state->ranks, error);
    bool ok = ends && continue_or_begin(array, claim, work, ends, error);
    free(ends);
    if (ok)
        stripes_warn_if_single(array->file.path.text, array_bytes(&array->file.array),
                               array->file.warnings);
    return ok;
}

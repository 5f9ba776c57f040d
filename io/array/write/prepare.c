#include "io/array/write/prepare.h"

#include "core/memory.h"
#include "io/array/write/room.h"
#include "io/array/write/siblings.h"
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
                                  .may_be_collective = collective &&
                                                       collective->suits(&spec->storage) &&
                                                       mpi_io_reports_failures(),
                                  .bytes = array_bytes(spec),
                                  .disk = disk_kind(path_folder(array->file.path.text).text),
                                  .one_node = !array_spans_nodes(array),
                                  .continued = continued};
    return write_method_choose(&conditions);
}

static void warn_of_loss(const ArrayFile *file) {
    warnings_add(file->warnings, "'%s' has lost voxels that were stored; it is begun again",
                 file->path.text);
}

static bool begin_scratch(PartialArray *array, StoredWork *work, Error *error) {
    const ArrayFile *file = &array->file;
    int64_t bytes = array_bytes(&file->array);
    // A lost scratch file takes its token with it, and its journals then read as empty. So do
    // the journals of other contents, which are no loss.
    if (work->journal_bytes > 0 && array->contents == 0)
        warn_of_loss(file);
    stored_work_free(work);
    JournalledArray journalled = array_journalled(array);
    return journal_clear_all(&journalled, error) && file_remove(file->path.text, error) &&
           room_check(array, bytes, error) &&
           array->format->create(file, false, &array->setup.offset, error) &&
           token_create(file->path.text, bytes, &array->setup.token, error);
}

bool prepare_scratch(PartialArray *array, StoredWork *work, Error *error) {
    const char *path = array->file.path.text;
    int64_t bytes = array_bytes(&array->file.array);
    if (!token_read(path, bytes, &array->setup.token, error))
        return false;
    JournalledArray journalled = array_journalled(array);
    if (!journal_read_all(&journalled, work, error))
        return false;
    bool continued = work->voxels > 0;
    array->setup.method = choose_method(array, continued);
    if (continued ? !room_check(array, file_unallocated(path), error)
                  : !begin_scratch(array, work, error))
        return false;
    stripes_warn_if_single(path, bytes, array->file.warnings);
    return true;
}

// An output's one file, while it is prepared.
typedef struct {
    PartialArray first; // Its setup stands for the whole file's.
    ArraySetup *setups;
    int64_t *offsets; // Of each array's contiguous voxels.
    int64_t *ends;    // As in stored_work_ends(), over all arrays.
    bool has_work;
    // Of all arrays, and of their chunks that are stored. Chunks count whole, and uncompressed.
    int64_t bytes, stored_chunk_bytes;
} Preparation;

static bool survey_array(Preparation *whole, int index, Error *error) {
    PartialArray array = array_sibling(&whole->first, index);
    const ArraySpec *spec = &array.file.array;
    JournalledArray journalled = array_journalled(&array);
    StoredWork work = {0};
    bool ok = journal_read_all(&journalled, &work, error);
    stored_work_extend_ends(&work, whole->ends);
    whole->setups[index].is_stored = work.voxels == extent_voxels(spec->shape.length);
    whole->has_work |= work.voxels > 0;
    int64_t chunks = array_chunk_count(spec);
    whole->bytes += spec->storage.chunked ? chunks * array_chunk_bytes(spec) : array_bytes(spec);
    whole->stored_chunk_bytes +=
        min_i64(chunks, (int64_t)work.chunk_count) * array_chunk_bytes(spec);
    stored_work_free(&work);
    return ok;
}

static bool check_room(const Preparation *whole, bool continued, Error *error) {
    const PartialArray *first = &whole->first;
    int64_t needed = whole->bytes - (continued ? whole->stored_chunk_bytes : 0);
    if (continued && !first->file.array.storage.chunked)
        needed = file_unallocated(first->file.path.text);
    if (first->setup.method == WRITE_SPOOLED) // The commit makes a second copy of every chunk.
        needed += whole->bytes;
    return room_check(first, needed, error);
}

static bool save_setup(PartialArray *first, Claim *claim, Error *error) {
    first->setup.created_bytes = file_size(first->file.path.text, error);
    if (error->status != STATUS_DONE)
        return false;
    claim->state.offset = first->setup.offset;
    claim->state.bytes = first->setup.created_bytes;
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

static bool forget_work(Preparation *whole, Error *error) {
    for (int i = 0; i < array_sibling_count(&whole->first); i++) {
        PartialArray array = array_sibling(&whole->first, i);
        JournalledArray journalled = array_journalled(&array);
        whole->setups[i].is_stored = false;
        if (!journal_clear_all(&journalled, error))
            return false;
    }
    return true;
}

static bool begin_file(Preparation *whole, Claim *claim, Error *error) {
    PartialArray *first = &whole->first;
    const ArrayFile *file = &first->file;
    bool appends = array_appends(first);
    if (whole->has_work)
        warn_of_loss(file);
    if (!forget_work(whole, error) || !file_remove(file->path.text, error) ||
        !partial_remove_spools(first->stem.text, first->state, error) ||
        !check_room(whole, false, error) ||
        !first->format->create(file, appends, whole->offsets, error))
        return false;
    first->setup.offset = whole->offsets[0];
    return (!appends || leave_room_for_head(first, error)) && save_setup(first, claim, error);
}

// Whether the files still hold all that the journals say is stored. `ends` is as in
// stored_work_ends().
static bool files_hold_work(const PartialArray *array, const int64_t *ends, Error *error) {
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
// spools that this run needs. `ends` is NULL if the file has just been begun.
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

// The state has the first array's offset, which is all that chunks need.
static bool continue_file(Preparation *whole, Error *error) {
    const PartialArray *first = &whole->first;
    whole->offsets[0] = first->setup.offset;
    if (array_appends(first))
        return trim_chunks(first, whole->ends, error) && check_room(whole, true, error);
    return check_room(whole, true, error) &&
           (array_sibling_count(first) == 1 ||
            first->format->find_offsets(&first->file, whole->offsets, error));
}

static bool continue_or_begin(Preparation *whole, Claim *claim, Error *error) {
    PartialArray *first = &whole->first;
    first->setup = (ArraySetup){.offset = claim->state.offset, .created_bytes = claim->state.bytes};
    bool continued = whole->has_work && files_hold_work(first, whole->ends, error);
    if (error->status != STATUS_DONE)
        return false;
    first->setup.method = choose_method(first, continued);
    if (continued ? !continue_file(whole, error)
                  : !begin_file(whole, claim, error) ||
                        (array_appends(first) && !trim_chunks(first, NULL, error)))
        return false;
    for (int i = 0; i < array_sibling_count(first); i++) {
        PartialArray array = array_sibling(first, i);
        ArraySetup *setup = &whole->setups[i];
        setup->method = choose_method(&array, continued); // Only a large array is mapped.
        setup->offset = array_appends(first) ? first->setup.offset : whole->offsets[i];
        setup->created_bytes = first->setup.created_bytes;
    }
    stripes_warn_if_single(first->file.path.text, whole->bytes, first->file.warnings);
    return true;
}

bool prepare_file(const PartialArray *first, Claim *claim, ArraySetup *setups, Error *error) {
    int count = array_sibling_count(first);
    Preparation whole = {.first = *first,
                         .setups = setups,
                         .offsets = memory_new((size_t)count, sizeof(int64_t), error),
                         .ends = stored_work_ends(&(StoredWork){0}, first->state->ranks, error)};
    bool ok = whole.offsets && whole.ends;
    for (int i = 0; ok && i < count; i++)
        ok = survey_array(&whole, i, error);
    ok = ok && continue_or_begin(&whole, claim, error);
    free(whole.offsets);
    free(whole.ends);
    return ok;
}

// What the first rank does to an array's files before any rank writes.
#include "io/array/write/internal.h"

#include "io/codec/encoder.h"
#include "io/file/stripes.h"
#include "io/formats/hdf5/write/header.h"
#include "io/resume/partial_files.h"
#include "io/resume/token.h"

#include <stdlib.h>
#include <string.h>

static bool is_output(const Array *array) {
    return array->number == ARRAY_OUTPUT;
}

static Method choose_method(const Array *array, IoMode io, bool continued) {
    Situation situation = {.io = is_output(array) ? io : IO_DIRECT,
                           .storage = &array->storage,
                           .bytes = array_bytes(array),
                           .disk = disk_kind(path_folder(array->path.text).text),
                           .one_node = !array_spans_nodes(array),
                           .continued = continued};
    return method_choose(&situation);
}

// What the array still needs of its disk, if it does not compress.
static int64_t bytes_needed(const Writer *writer, const Writer *output,
                            const StoredWork *progress) {
    const Array *array = &writer->array;
    int64_t needed = array_bytes(array);
    if (array->storage.chunked)
        needed = max_i64(0, array_chunk_count(array) - (int64_t)progress->chunk_count) *
                 array_chunk_bytes(array);
    else if (progress->voxels > 0)
        needed = disk_unallocated(array->path.text);
    if (array->method == METHOD_SPOOLED) // The commit copies the spools.
        needed += array_chunk_count(array) * array_chunk_bytes(array);
    Path data = partial_data(array->output);
    if (!is_output(array) && !output->array.storage.chunked &&
        disk_is_shared_by(path_folder(array->path.text).text, data.text))
        needed += disk_unallocated(data.text);
    return needed;
}

static bool check_room(const Writer *writer, const Writer *output, const StoredWork *progress,
                       Error *error) {
    const Array *array = &writer->array;
    int64_t needed = bytes_needed(writer, output, progress);
    int64_t free_bytes = disk_free_bytes(path_folder(array->path.text).text);
    if (needed <= free_bytes)
        return true;
    if (array->storage.compression != COMPRESSION_NONE) {
        warnings_add(output->warnings,
                     "'%s' fits only if its %s compress to the %s free on its disk", array->output,
                     size_text(needed).text, size_text(free_bytes).text);
        return true;
    }
    return error_refuse(error, "'%s' needs %s of disk space, and only %s is free; free some, or %s",
                        is_output(array) ? array->output : array->path.text, size_text(needed).text,
                        size_text(free_bytes).text,
                        is_output(array) ? "write it elsewhere"
                                         : "set run.scratch to another folder");
}

static bool create_output(Writer *output, Error *error) {
    Array *array = &output->array;
    State *state = &output->claim.state;
    if (array->storage.chunked && encoder_bound(array) > UINT32_MAX)
        return error_refuse(error, "a chunk of %s is more than HDF5 1.10 reads; use smaller chunks",
                            size_text(array_chunk_bytes(array)).text);
    if (!header_create(&output->spec, array, &state->offset, output->warnings, error))
        return false;
    state->bytes = disk_size(array->path.text, error);
    return error->status == STATUS_DONE && claim_save(&output->claim, error);
}

// Drops chunks that no journal knows, and whatever an unfinished commit added.
static bool trim_chunks(const Array *array, const int64_t *ends, Error *error) {
    for (int64_t rank = 0; rank < array->state->ranks; rank++) {
        Path spool = partial_spool(array->output, rank);
        bool is_wanted = array->method == METHOD_SPOOLED || ends[rank + 1] > 0;
        if (is_wanted ? !disk_resize_path(spool.text, ends[rank + 1], error)
                      : !disk_remove(spool.text, error))
            return false;
    }
    return disk_resize_path(array->path.text, max_i64(ends[0], array->state->offset), error);
}

// Whether the files still hold all that the journals say is stored.
static bool files_hold_work(const Array *array, const int64_t *ends, Error *error) {
    const State *state = array->state;
    if (!is_output(array))
        return true; // Otherwise its journals would not have matched its token.
    int64_t size = disk_size(array->path.text, error);
    if (!array->storage.chunked)
        return size == state->bytes;
    for (int64_t rank = 0; rank < state->ranks; rank++)
        if (max_i64(0, disk_size(partial_spool(array->output, rank).text, error)) < ends[rank + 1])
            return false;
    return size >= ends[0] && disk_size(partial_head(array->output).text, error) == state->offset;
}

static bool begin_again(Writer *writer, Writer *output, StoredWork *work, Error *error) {
    Array *array = &writer->array;
    if (is_output(array) ? work->voxels > 0 : work->journal_bytes > 0)
        warnings_add(output->warnings, "'%s' has lost voxels that were stored; it is begun again",
                     array->path.text);
    stored_work_free(work);
    JournalledArray journalled = array_journalled(array);
    if (!journal_clear_all(&journalled, error) || !disk_remove(array->path.text, error) ||
        (is_output(array) && !partial_remove_spools(array->output, array->state, error)) ||
        !check_room(writer, output, work, error))
        return false;
    return is_output(array)
               ? create_output(output, error)
               : token_create(array->path.text, array_bytes(array), &array->token, error);
}

static bool take_up(Writer *writer, Writer *output, StoredWork *work, int64_t *ends, Error *error) {
    Array *array = &writer->array;
    bool continued = work->voxels > 0 && files_hold_work(array, ends, error);
    array->method = choose_method(array, output->spec.io, continued);
    if (error->status != STATUS_DONE || (!continued && !begin_again(writer, output, work, error)))
        return false;
    if (!continued)
        memset(ends, 0, ((size_t)array->state->ranks + 1) * sizeof *ends);
    array->offset = is_output(array) ? array->state->offset : 0;
    return (!array_appends(array) || trim_chunks(array, ends, error)) &&
           (!continued || check_room(writer, output, work, error));
}

static bool read_journals(Array *array, StoredWork *work, Error *error) {
    if (!is_output(array) &&
        !token_read(array->path.text, array_bytes(array), &array->token, error))
        return false;
    JournalledArray journalled = array_journalled(array);
    return journal_read_all(&journalled, work, error);
}

bool writer_prepare(Writer *writer, Writer *output, Error *error) {
    Array *array = &writer->array;
    StoredWork work = {0};
    int64_t *ends = read_journals(array, &work, error)
                        ? stored_work_ends(&work, array->state->ranks, error)
                        : NULL;
    bool ok = ends && take_up(writer, output, &work, ends, error);
    if (ok) {
        stripes_warn_if_single(array->path.text, array_bytes(array), output->warnings);
        stored_work_coalesce(&work);
        writer->resumed = (Resumed){NULL, (int64_t)work.box_count, work.losses};
        writer->resumed_boxes = work.boxes;
        work.boxes = NULL;
    }
    stored_work_free(&work);
    free(ends);
    return ok;
}

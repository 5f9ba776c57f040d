// Writing, recording and committing.
#include "io/array/write/internal.h"

#include "core/clock.h"
#include "io/array/write/assembly.h"
#include "io/array/write/contiguous.h"
#include "io/resume/notes.h"
#include "io/resume/partial_files.h"

#include <inttypes.h>

enum { COLLECTIVE_PERIODS = 4 };

bool writer_has_pieces(const char *file) {
    return partial_exists(file);
}

// Every rank waits for such a save, so it comes less often than one in the background.
double writer_collective_period(void) {
    return COLLECTIVE_PERIODS * journal_period();
}

const char *writer_path(const Writer *writer) {
    return writer->array.path.text;
}

IoMode writer_io(const Writer *writer) {
    return writer_is_collective(writer) ? IO_COLLECTIVE : IO_DIRECT;
}

const Resumed *writer_resumed(const Writer *writer) {
    return &writer->resumed;
}

int64_t resumed_voxels(const Resumed *resumed) {
    int64_t voxels = 0;
    for (int64_t i = 0; i < resumed->count; i++)
        voxels += box_voxels(&resumed->boxes[i]);
    return voxels;
}

bool writer_is_collective(const Writer *writer) {
    return writer->array.method == METHOD_COLLECTIVE;
}

static bool holds_whole_chunks(const Array *array, const Box *box) {
    Box whole = shape_box(&array->shape), cells = box_round_out(box, array->storage.chunk);
    cells = box_intersect(&cells, &whole);
    return box_voxels(&cells) == box_voxels(box);
}

bool writer_start(Writer *writer, const View *block, TaskGroup *group, Error *error) {
    const Array *array = &writer->array;
    if (box_voxels(&block->box) == 0)
        return true;
    if (!array->storage.chunked)
        return plain_start(array, block, group, error);
    if (!holds_whole_chunks(array, &block->box))
        return error_fail(error, "a block of '%s' splits a chunk; please report this",
                          array->output);
    return appender_start(&writer->appender, writer->journal, block, group, error);
}

bool writer_write_together(Writer *writer, const View *block, TaskGroup *group, Error *error) {
    int64_t bytes = block ? box_voxels(&block->box) * dtype_size(block->type) : 0;
    double began = clock_seconds();
    if (!collective_write(&writer->collective, bytes > 0 ? block : NULL, error))
        return false;
    if (writer->journal &&
        collective_sync_is_due(&writer->collective, writer_collective_period()) &&
        !writer_flush(writer, error))
        return false;
    if (group)
        pool_account(writer->array.workers->pool, group, bytes, clock_seconds() - began);
    return true;
}

bool writer_record(Writer *writer, const Box *box, const Losses *losses, Error *error) {
    if (box_voxels(box) == 0)
        return true;
    writer->recorded_voxels += box_voxels(box);
    return !writer->journal || journal_add_box(writer->journal, box, losses, error);
}

// Collective, once all ranks have synced their writes. A node may hold pages of the file from
// before other nodes filled them, and must not read those.
static bool refresh_all_nodes(const Array *array, const char *path, Error *error) {
    return !array_spans_nodes(array) || ranks_agree(array->ranks, disk_refresh(path, error), error);
}

bool writer_flush(Writer *writer, Error *error) {
    if (!writer->is_writing)
        return true;
    // After a failed sync a later one may succeed, although the bytes are lost.
    if (writer_is_collective(writer) && !collective_sync(&writer->collective, error))
        return writer->is_writing = false;
    bool ok = !writer->journal || journal_flush(writer->journal, error);
    const Array *array = &writer->array;
    return ranks_agree(array->ranks, ok, error) &&
           (array->number == ARRAY_OUTPUT || refresh_all_nodes(array, array->path.text, error));
}

bool writer_note_size(const Writer *output, int number, size_t *size, Error *error) {
    return note_size(&output->claim, output->array.ranks, number, size, error);
}

bool writer_save_note(Writer *output, int number, const void *note, size_t size, Error *error) {
    return note_save(&output->claim, output->array.ranks, number, note, size, error);
}

bool writer_load_note(Writer *output, int number, void *note, size_t size, bool *found,
                      Error *error) {
    return note_load(&output->claim, output->array.ranks, number, note, size, found, error);
}

// Collective. A gap would read as zeros, so it is looked for although no plan should leave one.
static bool check_no_gap(const Writer *output, Error *error) {
    const char *what = "counting the stored voxels";
    int64_t voxels = output->recorded_voxels;
    MPI_Request request;
    mpi_check(MPI_Iallreduce(MPI_IN_PLACE, &voxels, 1, MPI_INT64_T, MPI_SUM,
                             output->array.ranks->comm, &request),
              what);
    mpi_await(&request, what);
    voxels += resumed_voxels(&output->resumed);
    int64_t expected = extent_voxels(output->array.shape.length);
    return voxels == expected || error_fail(error,
                                            "%" PRId64 " voxels were written to '%s', not %" PRId64
                                            "; please report this",
                                            voxels, output->array.output, expected);
}

static bool check_still_whole(const Array *array, Error *error) {
    return array->ranks->rank != 0 || disk_size(array->path.text, error) == array->state->bytes ||
           error_fail(error,
                      "'%s' was removed or resized during the run; run the same command again",
                      array->path.text);
}

// Collective. Leaves NAME.partial a whole, synced HDF5 file.
static bool finish_file(Writer *output, int64_t *copied, Error *error) {
    const Array *array = &output->array;
    allocator_stop(&output->allocator);
    if (array->method == METHOD_COLLECTIVE) {
        bool flushed = writer_flush(output, error);
        output->is_writing = false;
        return flushed && collective_close(&output->collective, error) &&
               ranks_agree(array->ranks, check_still_whole(array, error), error);
    }
    if (array_appends(array))
        return writer_flush(output, error) &&
               assembly_run(array, output->spec.dataset, copied, error);
    bool ok = journal_sync_array(output->journal, error) && check_still_whole(array, error);
    return ranks_agree(array->ranks, ok, error);
}

bool writer_commit(Writer *output, const Losses *losses, int64_t *bytes_read,
                   int64_t *bytes_written, Error *error) {
    const Ranks *ranks = output->array.ranks;
    int64_t copied = 0;
    if (!check_no_gap(output, error) ||
        !ranks_agree(ranks, ranks->rank != 0 || claim_check_held(&output->claim, error), error) ||
        (!output->claim.state.stamp && !finish_file(output, &copied, error)) ||
        // Any node may go on to read the output, for a preview or as a later job's input.
        !refresh_all_nodes(&output->array, partial_data(output->spec.file).text, error))
        return false;
    *bytes_read += copied;
    *bytes_written += copied;
    bool ok = ranks->rank != 0 || claim_publish(&output->claim, losses, output->warnings, error);
    if (!ranks_agree(ranks, ok, error))
        return false;
    output->is_writing = false;
    return true;
}

// Opens and closes writers on all ranks.
#include "io/array/write/internal.h"

#include "core/memory.h"
#include "io/file/transfer.h"
#include "io/formats/hdf5/write/hints.h"
#include "io/resume/partial_files.h"
#include "io/resume/token.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void broadcast(const Ranks *ranks, void *data, size_t size) {
    enum { LARGEST_MESSAGE = 1 << 30 };
    for (size_t done = 0; ranks->size > 1 && done < size; done += LARGEST_MESSAGE)
        mpi_check(MPI_Bcast((char *)data + done,
                            (int)min_i64((int64_t)(size - done), LARGEST_MESSAGE), MPI_BYTE, 0,
                            ranks->comm),
                  "sharing the output's state");
}

// Collective. Gives every rank what writer_prepare() found.
static bool share_preparation(Writer *writer, Error *error) {
    Array *array = &writer->array;
    const Ranks *ranks = array->ranks;
    broadcast(ranks, &array->method, sizeof array->method);
    broadcast(ranks, &array->offset, sizeof array->offset);
    broadcast(ranks, &array->token, sizeof array->token);
    broadcast(ranks, &writer->resumed, sizeof writer->resumed);
    size_t count = (size_t)writer->resumed.count;
    if (count == 0)
        return true;
    if (ranks->rank != 0)
        writer->resumed_boxes = memory_new(count, sizeof(Box), error);
    if (!ranks_agree(ranks, writer->resumed_boxes != NULL, error))
        return false;
    broadcast(ranks, writer->resumed_boxes, count * sizeof(Box));
    writer->resumed.boxes = writer->resumed_boxes;
    return true;
}

static bool open_file(Array *array, Error *error) {
    if (array->method == METHOD_SPOOLED)
        array->path = partial_spool(array->output, array->ranks->rank);
    if (!disk_refresh(array->path.text, error))
        return false;
    array->file = open(array->path.text, O_RDWR | O_CLOEXEC);
    if (array->file < 0 && errno != ENOENT)
        return posix_fail_write(array->path.text, errno, error);
    uint64_t token = 0;
    if (array->number != ARRAY_OUTPUT &&
        !token_read(array->path.text, array_bytes(array), &token, error))
        return false;
    return (array->file >= 0 && token == array->token) ||
           error_refuse(error, "not every rank sees '%s'; use a folder that all nodes share",
                        array->path.text);
}

static bool sync_file(const void *context, Error *error) {
    const Array *array = context;
    return disk_sync(array->file, array->path.text, error);
}

static bool start_helpers(Writer *writer, Error *error) {
    Array *array = &writer->array;
    if (array->method == METHOD_COLLECTIVE && array->storage.chunked)
        return true;
    JournalledArray journalled = array_journalled(array);
    ArraySync sync = {sync_file, array, .in_background = array->method != METHOD_COLLECTIVE};
    writer->journal = journal_open(&journalled, array->ranks->rank, sync, error);
    bool maps = array->method == METHOD_MAPPED;
    if (maps)
        array->huge = huge_open(array->file, array->offset + array_bytes(array));
    bool allocates = maps && !array->storage.chunked && !array->huge && array->ranks->rank == 0;
    return writer->journal && (!allocates || allocator_start(&writer->allocator, array, error));
}

// Collective.
static bool start_writing(Writer *writer, Error *error) {
    Array *array = &writer->array;
    bool ok = open_file(array, error);
    if (array_appends(array)) {
        int64_t end = ok ? lseek(array->file, 0, SEEK_END) : 0;
        ok = ok && (end >= 0 || posix_fail_write(array->path.text, errno, error));
        ok = ranks_agree(array->ranks, ok, error) &&
             appender_open(&writer->appender, array, end, error);
    }
    writer->is_writing = ranks_agree(array->ranks, ok && start_helpers(writer, error), error) &&
                         (array->method != METHOD_COLLECTIVE ||
                          collective_open(&writer->collective, &writer->spec, array, error));
    return writer->is_writing;
}

// Collective.
static Writer *writer_new(const Array *array, Error *error) {
    Writer *writer = memory_new(1, sizeof *writer, error);
    if (!ranks_agree(array->ranks, writer != NULL, error)) {
        free(writer);
        return NULL;
    }
    writer->array = *array;
    writer->array.file = writer->claim.lock.file = -1;
    writer->array.huge = NULL;
    return writer;
}

// A run was killed after it had renamed the output, so every voxel is stored.
static bool prepare_finished(Writer *output, Error *error) {
    output->resumed_boxes = memory_new(1, sizeof(Box), error);
    if (!output->resumed_boxes)
        return false;
    *output->resumed_boxes = shape_box(&output->array.shape);
    output->resumed = (Resumed){NULL, 1, output->claim.state.losses};
    return true;
}

static bool prepare_output(Writer *output, Error *error) {
    const Array *array = &output->array;
    if (!hints_check(&output->spec, error) || !claim_take(&output->claim, output->warnings, error))
        return false;
    if (output->spec.io == IO_COLLECTIVE && array->storage.compression != COMPRESSION_NONE)
        warnings_add(output->warnings, "compressed output does not go through MPI-IO: with io = "
                                       "\"collective\", each rank writes a spool of its own");
    return output->claim.state.stamp ? prepare_finished(output, error)
                                     : writer_prepare(output, output, error);
}

static bool open_output(Writer *output, Error *error) {
    const Ranks *ranks = output->array.ranks;
    bool is_first = ranks->rank == 0;
    if (!ranks_agree(ranks, !is_first || prepare_output(output, error), error))
        return false;
    broadcast(ranks, &output->claim.state, sizeof output->claim.state);
    return ranks_agree(ranks, is_first || claim_join(&output->claim, error), error) &&
           share_preparation(output, error) &&
           (output->claim.state.stamp || start_writing(output, error));
}

Writer *writer_open(const WriterSpec *spec, const Ranks *ranks, const Workers *workers,
                    Warnings *warnings, Error *error) {
    Array array = {.output = spec->file,
                   .number = ARRAY_OUTPUT,
                   .shape = spec->shape,
                   .type = spec->type,
                   .storage = spec->storage,
                   .ranks = ranks,
                   .workers = workers,
                   .path = partial_data(spec->file)};
    Writer *output = writer_new(&array, error);
    if (!output)
        return NULL;
    output->spec = *spec;
    output->warnings = warnings;
    output->claim = claim_new(&(ClaimSpec){.output = spec->file,
                                           .overwrite = spec->overwrite,
                                           .scratch_folder = spec->scratch_folder,
                                           .job_fingerprint = spec->job_fingerprint,
                                           .input_fingerprint = spec->input_fingerprint,
                                           .layout = array_layout(&array),
                                           .ranks = ranks->size});
    output->array.state = &output->claim.state;
    if (open_output(output, error))
        return output;
    error->status = STATUS_REFUSED; // Whatever the cause, no work was done.
    writer_close(output);
    return NULL;
}

Writer *writer_open_scratch(Writer *output, int number, const Shape *shape, DType type,
                            Error *error) {
    State *state = &output->claim.state;
    Array array = output->array;
    array.number = number;
    array.shape = *shape;
    array.type = type;
    array.storage = (Storage){.chunk = {1, 1, 1, 1, 1, 1}};
    array.path = partial_scratch(array.output, state, number);
    state->scratches = max_i64(state->scratches, number + 1);
    Writer *scratch = writer_new(&array, error);
    if (!scratch)
        return NULL;
    bool prepared = array.ranks->rank != 0 ||
                    (claim_save(&output->claim, error) && writer_prepare(scratch, output, error));
    if (ranks_agree(array.ranks, prepared, error) && share_preparation(scratch, error) &&
        start_writing(scratch, error))
        return scratch;
    writer_close(scratch);
    return NULL;
}

void writer_close(Writer *writer) {
    if (!writer)
        return;
    const Ranks *ranks = writer->array.ranks;
    Error ignored = {0}; // After a failure or a stop, this only saves what can be saved.
    allocator_stop(&writer->allocator);
    if (writer->is_writing)
        (void)writer_flush(writer, &ignored);
    journal_close(writer->journal);
    appender_close(&writer->appender);
    huge_close(writer->array.huge);
    (void)collective_close(&writer->collective, &ignored);
    (void)disk_close(writer->array.file, true, writer->array.path.text, &ignored);
    if (ranks->rank != 0)
        lock_release(&writer->claim.lock);
    (void)ranks_agree(ranks, true, &ignored);
    claim_release(&writer->claim);
    free(writer->resumed_boxes);
    free(writer);
}

// The calls of io/array/writer.h that a pass makes while it runs: they start each block on its way
// to the file, record it once it is there, and sync.
#include "io/array/write/writer_state.h"

#include "core/clock.h"
#include "io/array/write/chunked.h"
#include "io/array/write/contiguous.h"
#include "io/array/write/spread/shards.h"
#include "io/array/write/spread/slices.h"
#include "io/file/cache.h"

// Every rank waits for a collective save, so it comes this many times less often than one that is
// made in the background.
enum { COLLECTIVE_PERIODS = 4 };

double writer_collective_period(void) {
    return COLLECTIVE_PERIODS * journal_period();
}

const char *writer_path(const Writer *writer) {
    return writer->array.file.path.text;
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

bool writer_was_finished(const Writer *writer) {
    return resumed_voxels(&writer->resumed) == extent_voxels(writer->array.file.array.shape.length);
}

bool writer_is_collective(const Writer *writer) {
    return writer->array.setup.method == WRITE_COLLECTIVE;
}

bool writer_start(Writer *writer, const View *block, TaskGroup *group, Error *error) {
    const PartialArray *array = &writer->array;
    if (box_voxels(&block->box) == 0)
        return true;
    if (array->file.array.storage.chunked)
        return chunked_write_start(array, block, group, error);
    return array_is_spread(array) ? slices_write_start(array, block, group, error)
                                  : contiguous_write_start(array, block, group, error);
}

// Collective. The ranks' clocks differ, so it is due for all as soon as it is due for one.
static bool sync_is_due(const Writer *writer) {
    int64_t is_due = clock_seconds() - writer->synced_at >= writer_collective_period();
    ranks_combine(writer->array.file.ranks, &is_due, 1, MPI_MAX, "arranging a collective write");
    return is_due != 0;
}

bool writer_write_together(Writer *writer, const View *block, TaskGroup *group, Error *error) {
    const PartialArray *array = &writer->array;
    int64_t bytes = block ? box_voxels(&block->box) * dtype_size(block->type) : 0;
    double began = clock_seconds();
    if (!array->format->collective->write(writer->session, bytes > 0 ? block : NULL, error))
        return false;
    if (array->journal && sync_is_due(writer) && !writer_flush(writer, error))
        return false;
    if (group)
        pool_account(array->file.workers->pool, group, bytes, clock_seconds() - began);
    return true;
}

bool writer_record(Writer *writer, const Box *box, const Losses *losses, Error *error) {
    if (box_voxels(box) == 0)
        return true;
    writer->recorded_voxels += box_voxels(box);
    return !writer->array.journal || journal_add_box(writer->array.journal, box, losses, error);
}

bool writer_refresh_nodes(const Writer *writer, Error *error) {
    const ArrayFile *file = &writer->array.file;
    return !array_spans_nodes(&writer->array) || array_is_spread(&writer->array) ||
           ranks_agree(file->ranks, cache_forget_file(file->path.text, error), error);
}

// After a failed sync nothing more is journalled, since a later one may succeed although the bytes
// are lost.
static bool sync_session(Writer *writer, Error *error) {
    writer->is_writing = writer->array.format->collective->sync(writer->session, error);
    writer->synced_at = clock_seconds();
    return writer->is_writing;
}

bool writer_flush(Writer *writer, Error *error) {
    const PartialArray *array = &writer->array;
    if (!writer->is_writing)
        return true;
    if (writer->session && !sync_session(writer, error))
        return false;
    bool ok = shards_close_files(array->shards, error) &&
              (!array->journal || journal_flush(array->journal, error));
    return ranks_agree(array->file.ranks, ok, error) &&
           (!array_is_scratch(array) || writer_refresh_nodes(writer, error));
}

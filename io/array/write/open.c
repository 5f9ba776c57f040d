// Opens and closes the writer of one array, on all ranks. Rank 0 finds what earlier runs stored,
// and tells the others. Then every rank opens its file and its journal.
#include "io/array/write/writer_state.h"

#include "core/clock.h"
#include "core/memory.h"
#include "io/array/write/counter.h"
#include "io/array/write/prepare.h"
#include "io/array/write/spread/folder.h"
#include "io/array/write/streaming.h"
#include "io/file/cache.h"
#include "io/file/file.h"
#include "io/file/file_error.h"
#include "io/resume/partial_files.h"
#include "io/resume/token.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static bool find_stored(Writer *writer, Error *error) {
    StoredWork work = {0};
    PartialArray *array = &writer->array;
    JournalledArray journalled = array_journalled(array);
    bool ok = array_is_scratch(array) ? prepare_scratch(array, &work, error)
                                      : journal_read_all(&journalled, &work, error);
    if (ok) {
        stored_work_coalesce(&work);
        writer->resumed = (Resumed){NULL, (int64_t)work.box_count, work.losses};
        writer->resumed_boxes = work.boxes;
        work.boxes = NULL;
    }
    stored_work_free(&work);
    return ok;
}

// An earlier run was killed after it had given the output its name, so every voxel is stored. The
// state has the losses of the whole output, and they are put down to its first array.
static bool resume_whole_array(Writer *writer, Error *error) {
    const PartialArray *array = &writer->array;
    writer->resumed_boxes = memory_new(1, sizeof(Box), error);
    if (!writer->resumed_boxes)
        return false;
    *writer->resumed_boxes = shape_box(&array->file.array.shape);
    writer->resumed =
        (Resumed){NULL, 1, array->number == ARRAY_OUTPUT ? array->state->losses : (Losses){0}};
    return true;
}

// Collective. Gives every rank what rank 0 found.
static bool share_preparation(Writer *writer, Error *error) {
    const char *what = "sharing the output's state";
    const Ranks *ranks = writer->array.file.ranks;
    ranks_broadcast(ranks, &writer->array.setup, sizeof writer->array.setup, what);
    ranks_broadcast(ranks, &writer->resumed, sizeof writer->resumed, what);
    size_t count = (size_t)writer->resumed.count;
    if (count == 0)
        return true;
    if (ranks->rank != 0)
        writer->resumed_boxes = memory_new(count, sizeof(Box), error);
    if (!ranks_agree(ranks, writer->resumed_boxes != NULL, error))
        return false;
    ranks_broadcast(ranks, writer->resumed_boxes, count * sizeof(Box), what);
    writer->resumed.boxes = writer->resumed_boxes;
    return true;
}

// Rank 0 has created the file. A rank that does not find it, or finds another scratch file under
// the same name, has a folder of its own there.
static bool open_target(PartialArray *array, Error *error) {
    array->target = array->setup.method == WRITE_SPOOLED
                        ? partial_spool(array->stem.text, array->file.ranks->rank)
                        : array->file.path;
    const char *path = array->target.text;
    if (!cache_forget_file(path, error))
        return false;
    array->descriptor = open(path, O_RDWR | O_CLOEXEC);
    if (array->descriptor < 0 && errno != ENOENT)
        return file_error_write(path, errno, error);
    uint64_t token = 0;
    if (array_is_scratch(array) &&
        !token_read(path, array_bytes(&array->file.array), &token, error))
        return false;
    return (array->descriptor >= 0 && token == array->setup.token) ||
           error_refuse(error, "not every rank sees '%s'; use a folder that all nodes share", path);
}

// Collective. Ranks get equal shares of the voxels that are left to do.
static bool open_extents(Writer *writer, Error *error) {
    PartialArray *array = &writer->array;
    const ArraySpec *spec = &array->file.array;
    const Ranks *ranks = array->file.ranks;
    Path log = partial_extents(array->stem.text);
    bool ok = ranks->rank != 0 ||
              extents_create_log(log.text, array->target.text, array_bytes(spec), error);
    if (!ranks_agree(ranks, ok, error))
        return false;
    int64_t done = resumed_voxels(&writer->resumed) / extent_voxels(spec->storage.chunk);
    array->extents = extents_open(log.text, (array_chunk_count(spec) - done) / ranks->size, error);
    return ranks_agree(ranks, array->extents != NULL, error);
}

// Collective. Ranks that append to one file share one counter of where it ends.
static bool find_end(Writer *writer, Error *error) {
    PartialArray *array = &writer->array;
    const Ranks *ranks = array->file.ranks;
    if (array->setup.method == WRITE_EXTENTS)
        return open_extents(writer, error);
    int64_t end = lseek(array->descriptor, 0, SEEK_END);
    if (!ranks_agree(ranks, end >= 0 || file_error_write(array->target.text, errno, error), error))
        return false;
    atomic_store(&writer->own_end, end);
    bool shares_file = ranks->size > 1 && array->setup.method != WRITE_SPOOLED;
    array->end = shares_file ? counter_open(ranks, end, error) : &writer->own_end;
    return array->end != NULL;
}

static bool sync_target(const void *context, Error *error) {
    const PartialArray *array = context;
    return array_is_spread(array) ? file_sync_disk(array->descriptor, array->target.text, error)
                                  : file_sync(array->descriptor, array->target.text, error);
}

// Chunks that the format's library places are not journalled, since only it knows where they are.
static bool open_journal(PartialArray *array, Error *error) {
    bool is_collective = array->setup.method == WRITE_COLLECTIVE;
    if (is_collective && array->file.array.storage.chunked)
        return true;
    JournalledArray journalled = array_journalled(array);
    ArraySync sync = {sync_target, array, .in_background = !is_collective};
    array->journal = journal_open(&journalled, array->file.ranks->rank, sync, error);
    return array->journal != NULL;
}

static bool speed_up_mapping(Writer *writer, Error *error) {
    PartialArray *array = &writer->array;
    const ArraySpec *spec = &array->file.array;
    if (array->setup.method != WRITE_MAPPED || array_is_spread(array))
        return true;
    array->huge = huge_open(array->descriptor, array->setup.offset + array_bytes(spec));
    bool allocates = !spec->storage.chunked && !array->huge && array->file.ranks->rank == 0;
    AllocatedRange voxels = {array->descriptor, array->setup.offset, array_bytes(spec),
                             .shares = array->file.ranks->size};
    return !allocates || allocator_start(&writer->allocator, voxels, error);
}

// Collective.
static bool open_session(Writer *writer, Error *error) {
    const PartialArray *array = &writer->array;
    writer->synced_at = clock_seconds();
    writer->session = array->format->collective->open(&array->file, array->descriptor,
                                                      array->setup.created_bytes, error);
    return writer->session != NULL;
}

// Collective.
static bool start_writing(Writer *writer, Error *error) {
    PartialArray *array = &writer->array;
    const Ranks *ranks = array->file.ranks;
    bool opened = array_is_spread(array) ? folder_open(array, error) : open_target(array, error);
    writer->is_writing =
        ranks_agree(ranks, opened, error) && (!array_appends(array) || find_end(writer, error)) &&
        ranks_agree(ranks, open_journal(array, error) && speed_up_mapping(writer, error), error) &&
        (!writer_is_collective(writer) || open_session(writer, error));
    return writer->is_writing;
}

Writer *writer_open(const PartialArray *array, Error *error) {
    const Ranks *ranks = array->file.ranks;
    Writer *writer = memory_new(1, sizeof *writer, error);
    if (!ranks_agree(ranks, writer != NULL, error)) {
        free(writer);
        return NULL;
    }
    writer->array = *array;
    writer->array.descriptor = -1;
    bool is_published = array->state->stamp != 0;
    bool ok = !array_is_spread(array) || folder_open_outline(&writer->array, error);
    if (ok && ranks->rank == 0)
        ok = is_published ? resume_whole_array(writer, error) : find_stored(writer, error);
    if (ranks_agree(ranks, ok, error) && share_preparation(writer, error) &&
        (is_published || start_writing(writer, error)))
        return writer;
    writer_close(writer);
    return NULL;
}

// All ranks must change together, since uncached writes are not safe beside a mapping. They also
// wait here until a contiguous array has its room: ext4 runs writes side by side only if they need
// none. If there is too little, the writes will meet that themselves, and report it.
void writer_bypass_cache(Writer *writer, const int64_t extent[AXES], bool is_wanted) {
    PartialArray *array = &writer->array;
    const ArraySpec *spec = &array->file.array;
    const Ranks *ranks = array->file.ranks;
    bool is_contiguous = !spec->storage.chunked;
    if (array->setup.method != WRITE_MAPPED ||
        (is_contiguous && !streaming_suits_block(spec, extent)))
        return;
    if (array_is_spread(array)) { // A shard has one writer, so each rank may choose for itself.
        if (is_wanted && disk_suits_direct_io(array->descriptor))
            array->setup.method = WRITE_UNCACHED;
        return;
    }
    array->alignment = uncached_alignment(array->descriptor);
    int64_t bypasses = is_wanted && array->alignment.page > 0;
    if (bypasses && is_contiguous && ranks->rank == 0) {
        allocator_stop(&writer->allocator);
        (void)file_allocate(array->descriptor, array->setup.offset, array_bytes(spec));
    }
    ranks_combine(ranks, &bypasses, 1, MPI_MIN, "choosing how to write");
    if (bypasses)
        array->setup.method = WRITE_UNCACHED;
}

void writer_close(Writer *writer) {
    if (!writer)
        return;
    PartialArray *array = &writer->array;
    Error ignored = {0}; // After a failure or a stop, this only saves what can be saved.
    allocator_stop(&writer->allocator);
    (void)writer_flush(writer, &ignored);
    journal_close(array->journal);
    if (array->end != &writer->own_end)
        counter_close(array->end);
    folder_close(array);
    extents_close(array->extents);
    huge_close(array->huge);
    if (writer->session)
        (void)array->format->collective->close(writer->session, &ignored);
    (void)file_close(array->descriptor, true, array->target.text, &ignored);
    free(writer->resumed_boxes);
    free(writer);
}

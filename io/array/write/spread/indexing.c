#include "io/array/write/spread/indexing.h"

#include "core/memory.h"
#include "io/array/write/spread/grid.h"
#include "io/array/write/spread/places.h"
#include "io/file/cache.h"
#include "io/file/file.h"
#include "io/file/file_error.h"
#include "io/file/transfer.h"
#include "io/resume/partial_files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

// Rank 0 shares the places of about this many chunks at a time, so that only it holds them all.
enum { CHUNKS_AT_A_TIME = 1 << 16 };

enum { COPY_BYTES = 128 << 10 };

// Some shards in a row, which are dealt to the ranks in turn.
typedef struct {
    const PartialArray *array;
    SortedPlaces places;
    int64_t first; // This rank's first.
    TaskGroup *group;
} ShardRange;

typedef struct {
    const PartialArray *array;
    Path path;
    int descriptor;
    int64_t end;
    // The spool that was last read from, which stays open for the next chunk.
    int64_t home;
    Path spool_path;
    int spool;
} ShardAssembly;

static bool refuse_loss(const PartialArray *array, const char *what, Error *error) {
    return error_fail(error,
                      "%s of '%s' were removed or cut short during the run; run the same command "
                      "again",
                      what, array->file.output->file);
}

// Cuts off whatever follows the journalled chunks, such as the index of an unfinished commit.
static bool open_shard(ShardAssembly *shard, int64_t journalled_end, Error *error) {
    const char *path = shard->path.text;
    if (array_spans_nodes(shard->array) && !cache_forget_file(path, error))
        return false;
    shard->descriptor = grid_file_create(shard->array, &shard->path, O_RDWR);
    int64_t size = shard->descriptor >= 0 ? lseek(shard->descriptor, 0, SEEK_END) : -1;
    if (size < 0)
        return file_error_write(path, errno, error);
    if (size < journalled_end)
        return refuse_loss(shard->array, "some files", error);
    shard->end = max_i64(journalled_end, shard->array->setup.offset);
    return size == shard->end || file_resize(shard->descriptor, shard->end, path, error);
}

static void close_spool(ShardAssembly *shard) {
    if (shard->spool >= 0)
        (void)close(shard->spool); // Only read.
    shard->spool = -1;
}

static bool move_from_spool(ShardAssembly *shard, ChunkPlace *place, Error *error) {
    if (place->home != shard->home) {
        close_spool(shard);
        shard->home = place->home;
        shard->spool_path = partial_spool(shard->array->stem.text, place->home - 1);
        shard->spool = file_open(shard->spool_path.text, O_RDONLY, error);
    }
    char *buffer = shard->spool >= 0 ? memory_new(1, COPY_BYTES, error) : NULL;
    bool ok = buffer != NULL;
    for (int64_t done = 0; ok && done < place->bytes; done += COPY_BYTES) {
        int64_t bytes = min_i64(COPY_BYTES, place->bytes - done);
        ok = transfer_read(shard->spool, buffer, bytes, place->offset + done,
                           shard->spool_path.text, error) &&
             transfer_write(shard->descriptor, buffer, bytes, shard->end + done, shard->path.text,
                            error);
    }
    free(buffer);
    *place = (ChunkPlace){place->number, 0, shard->end, place->bytes};
    shard->end += place->bytes;
    return ok;
}

// `kept` has room for all the places, and gets one for each chunk.
static bool gather_and_index(ShardAssembly *shard, const SortedPlaces *journalled, ChunkPlace *kept,
                             Error *error) {
    const PartialArray *array = shard->array;
    const FolderWriting *folder = array->format->folder;
    int64_t chunks_a_file = grid_chunks_a_file(&array->file.array), count = 0;
    for (int64_t i = 0; i < journalled->count; i++) {
        ChunkPlace place = journalled->places[i];
        place.number %= chunks_a_file;
        if (count > 0 && kept[count - 1].number == place.number)
            continue;
        if (place.home != 0 && !move_from_spool(shard, &place, error))
            return false;
        kept[count++] = place;
    }
    if (count < chunks_a_file && !folder->omits_empty_chunks)
        return refuse_loss(array, "the journals", error);
    PlacedChunks chunks = {kept, count, array->setup.offset, shard->end};
    SpreadFile file = {&array->file, array->outline, shard->descriptor, shard->path.text, &chunks};
    return folder->write_outline(&file, error);
}

static bool finish_shard(const void *context, int64_t index, Error *error) {
    const ShardRange *range = context;
    const PartialArray *array = range->array;
    int64_t number = range->first + index * array->file.ranks->size;
    SortedPlaces places = places_of_files(&array->file.array, &range->places, number, number + 1);
    if (places.count == 0 && array->format->folder->omits_empty_chunks)
        return true;
    ShardAssembly shard = {array, grid_file_path(array, number), .descriptor = -1, .spool = -1};
    ChunkPlace *kept = memory_new((size_t)places.count + 1, sizeof *kept, error);
    bool ok = kept && open_shard(&shard, places_end_in_file(&places), error);
    int64_t end_before = shard.end;
    ok = ok && gather_and_index(&shard, &places, kept, error);
    pool_account(array->file.workers->pool, range->group, shard.end - end_before, 0);
    free(kept);
    close_spool(&shard);
    return file_close(shard.descriptor, ok, shard.path.text, error);
}

// Collective. `all` is empty but on rank 0.
static bool finish_shards(const PartialArray *array, const SortedPlaces *all, int64_t first,
                          int64_t end, int64_t *copied_bytes, Error *error) {
    const char *what = "sharing where chunks lie";
    const Ranks *ranks = array->file.ranks;
    Pool *pool = array->file.workers->pool;
    TaskGroup group = {0};
    ShardRange range = {array, places_of_files(&array->file.array, all, first, end),
                        first + ranks->rank, &group};
    ranks_broadcast(ranks, &range.places.count, sizeof range.places.count, what);
    size_t count = (size_t)range.places.count;
    ChunkPlace *copy = ranks->rank != 0 ? memory_new(count + 1, sizeof *copy, error) : NULL;
    bool ok = ranks_agree(ranks, ranks->rank == 0 || copy, error);
    if (ok) {
        range.places.places = copy ? copy : range.places.places;
        ranks_broadcast(ranks, range.places.places, count * sizeof *copy, what);
        int64_t tasks = divide_up(max_i64(0, end - range.first), ranks->size);
        ok = tasks == 0 ||
             (pool_submit(pool, &group, finish_shard, &range, sizeof range, tasks, error) &&
              pool_wait(pool, &group, error));
        ok = ranks_agree(ranks, ok, error);
    }
    *copied_bytes += group.bytes;
    free(copy);
    return ok;
}

// A chunk that no journal lists would silently read as zeros. Each box follows its chunks in the
// same journal, so it is enough that no box is missing.
static bool read_journals(const PartialArray *array, StoredWork *work, Error *error) {
    JournalledArray journalled = array_journalled(array);
    return journal_read_all(&journalled, work, error) &&
           (work->voxels == box_voxels(&journalled.whole) ||
            refuse_loss(array, "the journals", error));
}

bool indexing_run(const PartialArray *array, int64_t *copied_bytes, Error *error) {
    const ArraySpec *spec = &array->file.array;
    const Ranks *ranks = array->file.ranks;
    StoredWork work = {0};
    bool ok = ranks_agree(ranks, ranks->rank != 0 || read_journals(array, &work, error), error);
    SortedPlaces all = places_sort(spec, &work);
    int64_t count = grid_file_count(spec);
    int64_t step = round_up(divide_up(CHUNKS_AT_A_TIME, grid_chunks_a_file(spec)), ranks->size);
    for (int64_t first = 0; ok && first < count; first += step)
        ok = finish_shards(array, &all, first, min_i64(first + step, count), copied_bytes, error);
    stored_work_free(&work);
    return ok;
}

#include "io/array/write/assembly.h"

#include "core/memory.h"
#include "io/file/transfer.h"
#include "io/formats/hdf5/write/audit.h"
#include "io/formats/hdf5/write/driver.h"
#include "io/resume/partial_files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>

// Spools lie whole pages apart, or one NFS client could overwrite another's bytes.
enum { SPOOL_ALIGNMENT = 1 << 16, COPY_BYTES = 4 << 20 };

typedef struct {
    const Array *array;
    Path path;
    int file;
    StoredWork work; // On rank 0 only.
    int64_t *ends;   // By a chunk's home: where the last chunk there ends.
    int64_t *starts; // By a chunk's home: where that goes in the file.
    int64_t end;
} Assembly;

typedef struct {
    const Assembly *assembly;
    const char *source_path;
    int source;
    int64_t from, to, bytes;
    void *buffer;
} Copy;

static bool copy_task(const void *context, int64_t unused, Error *error) {
    (void)unused;
    const Copy *copy = context;
    const Assembly *assembly = copy->assembly;
    bool ok =
        posix_read(copy->source, copy->buffer, copy->bytes, copy->from, copy->source_path, error) &&
        posix_write(assembly->file, copy->buffer, copy->bytes, copy->to, assembly->path.text,
                    error);
    staging_give(assembly->array->workers->staging, copy->buffer, copy->bytes);
    return ok;
}

static bool start_copy(Copy *copy, TaskGroup *group, Error *error) {
    const Workers *workers = copy->assembly->array->workers;
    copy->buffer = staging_take(workers->staging, copy->bytes, error);
    if (!copy->buffer)
        return false;
    if (pool_submit(workers->pool, group, copy_task, copy, sizeof *copy, 1, error))
        return true;
    staging_give(workers->staging, copy->buffer, copy->bytes);
    return false;
}

static bool copy_piece(const Assembly *assembly, const char *path, int64_t bytes, int64_t to,
                       Error *error) {
    int source = disk_open(path, O_RDONLY, error);
    TaskGroup group = {0};
    bool ok = source >= 0;
    for (int64_t done = 0; ok && done < bytes; done += COPY_BYTES) {
        Copy copy = {assembly, path, source, done, to + done, min_i64(COPY_BYTES, bytes - done),
                     NULL};
        ok = start_copy(&copy, &group, error);
    }
    ok = pool_wait(assembly->array->workers->pool, &group, error) && ok;
    return disk_close(source, ok, path, error);
}

static bool prepare(Assembly *assembly, Error *error) {
    const Array *array = assembly->array;
    size_t homes = (size_t)array->state->ranks + 1;
    assembly->file = disk_open(assembly->path.text, O_RDWR, error);
    assembly->starts = memory_new(homes, sizeof *assembly->starts, error);
    if (assembly->file < 0 || !assembly->starts)
        return false;
    JournalledArray journalled = array_journalled(array);
    if (array->ranks->rank == 0 && !journal_read_all(&journalled, &assembly->work, error))
        return false;
    assembly->ends = stored_work_ends(&assembly->work, array->state->ranks, error);
    return assembly->ends != NULL;
}

static void lay_out(Assembly *assembly) {
    const Array *array = assembly->array;
    int64_t *ends = assembly->ends;
    mpi_check(MPI_Bcast(ends, (int)array->state->ranks + 1, MPI_INT64_T, 0, array->ranks->comm),
              "laying out the output");
    assembly->end = max_i64(ends[0], array->offset);
    for (int64_t home = 1; home <= array->state->ranks; home++)
        if (ends[home] > 0) {
            assembly->starts[home] = round_up(assembly->end, SPOOL_ALIGNMENT);
            assembly->end = assembly->starts[home] + ends[home];
        }
}

// Each rank takes its own spool, and its share of those of a larger earlier run.
static bool gather_spools(const Assembly *assembly, int64_t *copied, Error *error) {
    const Array *array = assembly->array;
    int64_t total = 0;
    for (int64_t rank = array->ranks->rank; rank < array->state->ranks;
         rank += array->ranks->size) {
        int64_t bytes = assembly->ends[rank + 1];
        if (bytes > 0 && !copy_piece(assembly, partial_spool(array->output, rank).text, bytes,
                                     assembly->starts[rank + 1], error))
            return false;
        total += bytes;
    }
    *copied += total;
    return total == 0 || disk_sync(assembly->file, assembly->path.text, error);
}

static int compare_places(const void *first, const void *second) {
    const ChunkPlace *a = first, *b = second;
    return (a->number > b->number) - (a->number < b->number);
}

// A chunk whose block was cut short by a kill is there twice, with the same values.
static bool sort_chunks(const Array *array, StoredWork *progress, int64_t *largest, Error *error) {
    if (progress->chunk_count > 1)
        qsort(progress->chunks, progress->chunk_count, sizeof(ChunkPlace), compare_places);
    size_t kept = 0;
    for (size_t i = 0; i < progress->chunk_count; i++)
        if (progress->chunks[i].number == (int64_t)kept) {
            *largest = max_i64(*largest, progress->chunks[i].bytes);
            progress->chunks[kept++] = progress->chunks[i];
        }
    progress->chunk_count = kept;
    return (int64_t)kept == array_chunk_count(array) ||
           error_fail(
               error,
               "the journals of '%s' have lost chunk %zu; remove '%s.partial*' and run again",
               array->output, kept, array->output);
}

static bool adopt_chunks(const Assembly *assembly, Driver *driver, hid_t dataset, void *spare,
                         Error *error) {
    const StoredWork *progress = &assembly->work;
    for (size_t i = 0; i < progress->chunk_count; i++) {
        const ChunkPlace *place = &progress->chunks[i];
        hsize_t corner[AXES];
        array_chunk_corner(assembly->array, place->number, corner);
        if (!driver_adopt_chunk(driver, dataset, corner, place->offset, place->bytes, spare, error))
            return false;
    }
    return true;
}

static bool write_index(const Assembly *assembly, const char *name, void *spare, Error *error) {
    Driver driver = {
        .file = assembly->file, .path = assembly->path.text, .reserved = assembly->end};
    hid_t file = driver_open(&driver, error);
    if (file < 0)
        return false;
    hid_t dataset = H5Dopen2(file, name, H5P_DEFAULT);
    bool ok = dataset >= 0 ? adopt_chunks(assembly, &driver, dataset, spare, error)
                           : driver_fail(&driver, error);
    ok = (dataset < 0 || H5Dclose(dataset) >= 0 || driver_fail(&driver, error)) && ok;
    return driver_close(&driver, file, ok, error);
}

static bool finish_file(Assembly *assembly, const char *dataset, Error *error) {
    const Array *array = assembly->array;
    StoredWork *progress = &assembly->work;
    for (size_t i = 0; i < progress->chunk_count; i++) // The spools are in the file now.
        progress->chunks[i].offset += assembly->starts[progress->chunks[i].home];
    int64_t largest = 0;
    if (!sort_chunks(array, progress, &largest, error) ||
        !copy_piece(assembly, partial_head(array->output).text, array->offset, 0, error))
        return false;
    void *spare = memory_new((size_t)largest, 1, error);
    bool ok = spare && write_index(assembly, dataset, spare, error) &&
              disk_sync(assembly->file, assembly->path.text, error) &&
              audit_index(array, assembly->file, dataset, progress->chunks, spare, error);
    free(spare);
    return ok;
}

// disk_open() makes this node forget the size and the pages that it knew before others wrote.
static bool reopen(Assembly *assembly, Error *error) {
    bool closed = disk_close(assembly->file, true, assembly->path.text, error);
    assembly->file = closed ? disk_open(assembly->path.text, O_RDWR, error) : -1;
    return assembly->file >= 0;
}

bool assembly_run(const Array *array, const char *dataset, int64_t *copied, Error *error) {
    const Ranks *ranks = array->ranks;
    Assembly assembly = {.array = array, .path = partial_data(array->output)};
    bool ok = ranks_agree(ranks, prepare(&assembly, error), error);
    if (ok)
        lay_out(&assembly);
    ok = ok && ranks_agree(ranks, gather_spools(&assembly, copied, error), error);
    if (ok && ranks->rank == 0)
        ok = reopen(&assembly, error) && finish_file(&assembly, dataset, error);
    ok = disk_close(assembly.file, ok, assembly.path.text, error);
    stored_work_free(&assembly.work);
    free(assembly.ends);
    free(assembly.starts);
    return ranks_agree(ranks, ok, error);
}

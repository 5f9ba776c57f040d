#include "io/array/write/assembly.h"

#include "core/memory.h"
#include "io/array/write/file_copy.h"
#include "io/array/write/siblings.h"
#include "io/file/file.h"
#include "io/resume/partial_files.h"

#include <fcntl.h>
#include <stdlib.h>

// Spools are copied to places that share no page, or one NFS client could overwrite another's
// bytes. This is the largest page of any client.
enum { SPOOL_ALIGNMENT = 1 << 16 };

typedef struct {
    const PartialArray *array;
    const Ranks *ranks;
    const char *path;
    int descriptor;
    // For each ChunkPlace.home: where the last chunk in that file ends, and the offset in the
    // array's file that it is copied to.
    int64_t *ends, *starts;
    int64_t end; // Of all chunks, once they are in the array's file.
} Assembly;

// The journals are read one array at a time, here and again for the index, so that the places of
// only one array's chunks are ever in memory.
static bool find_ends(Assembly *assembly, Error *error) {
    const PartialArray *last = assembly->array;
    assembly->ends = memory_new((size_t)last->state->ranks + 1, sizeof(int64_t), error);
    assembly->starts = memory_new((size_t)last->state->ranks + 1, sizeof(int64_t), error);
    bool ok = assembly->ends && assembly->starts;
    for (int i = 0; ok && assembly->ranks->rank == 0 && i < array_sibling_count(last); i++) {
        PartialArray array = array_sibling(last, i);
        JournalledArray journalled = array_journalled(&array);
        StoredWork work = {0};
        ok = journal_read_all(&journalled, &work, error);
        stored_work_extend_ends(&work, assembly->ends);
        stored_work_free(&work);
    }
    return ok;
}

// Collective. The spools go one after the other, behind the chunks that are in the file already.
static void lay_out_spools(Assembly *assembly) {
    const PartialArray *array = assembly->array;
    int64_t *ends = assembly->ends;
    ranks_broadcast(assembly->ranks, ends, ((size_t)array->state->ranks + 1) * sizeof *ends,
                    "laying out the output");
    assembly->end = max_i64(ends[0], array->setup.offset);
    for (int64_t home = 1; home <= array->state->ranks; home++)
        if (ends[home] > 0) {
            assembly->starts[home] = round_up(assembly->end, SPOOL_ALIGNMENT);
            assembly->end = assembly->starts[home] + ends[home];
        }
}

static bool copy_in(const Assembly *assembly, const char *from, int64_t bytes, int64_t offset,
                    Error *error) {
    FileCopy copy = {from, bytes, assembly->path, assembly->descriptor, offset};
    return file_copy(&copy, assembly->array->file.workers, error);
}

// Each rank copies its own spool, and a share of those left by an earlier run with more ranks.
static bool gather_spools(const Assembly *assembly, AssemblyResult *result, Error *error) {
    const PartialArray *array = assembly->array;
    const Ranks *ranks = assembly->ranks;
    int64_t total = 0;
    for (int64_t rank = ranks->rank; rank < array->state->ranks; rank += ranks->size) {
        int64_t bytes = assembly->ends[rank + 1];
        if (bytes > 0 && !copy_in(assembly, partial_spool(array->stem.text, rank).text, bytes,
                                  assembly->starts[rank + 1], error))
            return false;
        total += bytes;
    }
    result->copied_bytes += total;
    return total == 0 || file_sync(assembly->descriptor, assembly->path, error);
}

static int compare_places(const void *first, const void *second) {
    const ChunkPlace *a = first, *b = second;
    return (a->number > b->number) - (a->number < b->number);
}

static int compare_offsets(const void *first, const void *second) {
    const ChunkPlace *a = first, *b = second;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

// Two ranks would claim the same extent if the file system did not keep appends in one order.
static bool check_no_overlap(const PartialArray *array, StoredWork *work, Error *error) {
    if (work->chunk_count > 1)
        qsort(work->chunks, work->chunk_count, sizeof(ChunkPlace), compare_offsets);
    for (size_t i = 1; i < work->chunk_count; i++)
        if (work->chunks[i].offset < work->chunks[i - 1].offset + work->chunks[i - 1].bytes)
            return error_fail(error,
                              "two chunks were written to one place in '%s', as if its file system "
                              "mixed up appends from several nodes; remove '%s.partial*', and run "
                              "again with output.io = \"collective\"",
                              array->file.path.text, array->file.output->file);
    return true;
}

// Leaves one place for each chunk, in order. If a kill cut a block short, some of its chunks were
// stored twice, with the same values, and either copy will do.
static bool sort_chunks(const PartialArray *array, StoredWork *work, Error *error) {
    if (work->chunk_count > 1)
        qsort(work->chunks, work->chunk_count, sizeof(ChunkPlace), compare_places);
    size_t kept = 0;
    for (size_t i = 0; i < work->chunk_count; i++)
        if (work->chunks[i].number == (int64_t)kept)
            work->chunks[kept++] = work->chunks[i];
    work->chunk_count = kept;
    const char *output = array->file.output->file;
    return (int64_t)kept == array_chunk_count(&array->file.array) ||
           error_fail(
               error,
               "the journals of '%s' have lost chunk %zu; remove '%s.partial*' and run again",
               output, kept, output);
}

static bool find_places(const Assembly *assembly, const PartialArray *array, StoredWork *work,
                        Error *error) {
    JournalledArray journalled = array_journalled(array);
    if (!journal_read_all(&journalled, work, error))
        return false;
    for (size_t i = 0; i < work->chunk_count; i++) // The spools have been copied into the file.
        work->chunks[i].offset += assembly->starts[work->chunks[i].home];
    return check_no_overlap(array, work, error) && sort_chunks(array, work, error);
}

// Indexes one array in place, or else in the rebuilt file once the format has asked for that.
static bool index_array(const Assembly *assembly, int index, AssemblyResult *result, Error *error) {
    PartialArray array = array_sibling(assembly->array, index);
    StoredWork work = {0};
    bool ok = find_places(assembly, &array, &work, error);
    PlacedChunks chunks = {work.chunks, (int64_t)work.chunk_count, assembly->array->setup.offset,
                           assembly->end};
    if (ok && result->is_rebuilt) {
        ok = array.format->rebuild(&array.file, assembly->descriptor, &chunks, error);
        for (int64_t i = 0; i < chunks.count; i++)
            result->copied_bytes += chunks.places[i].bytes;
    } else if (ok) {
        ok = array.format->finish(&array.file, assembly->descriptor, &chunks, &result->is_rebuilt,
                                  error);
    }
    stored_work_free(&work);
    return ok;
}

static bool add_head_and_indices(const Assembly *assembly, AssemblyResult *result, Error *error) {
    const PartialArray *last = assembly->array;
    bool ok = copy_in(assembly, last->file.head.text, last->setup.offset, 0, error);
    for (int i = 0; ok && !result->is_rebuilt && i < array_sibling_count(last); i++)
        ok = index_array(assembly, i, result, error);
    for (int i = 0; ok && result->is_rebuilt && i < array_sibling_count(last); i++)
        ok = index_array(assembly, i, result, error);
    return ok;
}

// Opening the file anew makes this node forget the size and pages that it knew before others wrote.
static bool reopen(Assembly *assembly, Error *error) {
    bool closed = file_close(assembly->descriptor, true, assembly->path, error);
    assembly->descriptor = closed ? file_open(assembly->path, O_RDWR, error) : -1;
    return assembly->descriptor >= 0;
}

bool assembly_run(const PartialArray *array, AssemblyResult *result, Error *error) {
    const Ranks *ranks = array->file.ranks;
    Assembly assembly = {.array = array,
                         .ranks = ranks,
                         .path = array->file.path.text,
                         .descriptor = file_open(array->file.path.text, O_RDWR, error)};
    bool ok = ranks_agree(ranks, assembly.descriptor >= 0 && find_ends(&assembly, error), error);
    if (ok)
        lay_out_spools(&assembly);
    ok = ok && ranks_agree(ranks, gather_spools(&assembly, result, error), error);
    if (ok && ranks->rank == 0)
        ok = reopen(&assembly, error) && add_head_and_indices(&assembly, result, error);
    ok = file_close(assembly.descriptor, ok, assembly.path, error);
    free(assembly.ends);
    free(assembly.starts);
    return ranks_agree(ranks, ok, error);
}

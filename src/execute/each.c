#include "src/execute/each.h"

#include "core/pattern.h"
#include "io/array/format_reading.h"
#include "src/job/tables.h"

#include <fnmatch.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const Job *job;
    const char *file;
    const FormatReading *reading;
    Names *datasets;
    void *seen; // A tsearch() tree of their names.
    Arena *arena;
} DatasetSearch;

static const char *without_root(const char *path) {
    return path + strspn(path, "/");
}

static int compare_paths(const void *a, const void *b) {
    return strcmp(without_root(a), without_root(b));
}

static bool is_carried(const OutputSettings *settings, const char *dataset) {
    bool is_named = false;
    for (int i = 0; i < settings->copy_count; i++)
        is_named |= compare_paths(settings->copies[i], dataset) == 0;
    for (int i = 0; i < settings->follow_count; i++)
        is_named |= compare_paths(settings->follows[i].dataset, dataset) == 0;
    return is_named;
}

// In Zarr each part of a path becomes a folder, so it must not lead out of the store or take the
// name of a file that describes a group.
static bool check_fits_zarr(const char *dataset, Error *error) {
    return fnmatch("?(*/)@(..|zarr.json|.z*|.volproc*)?(/*)", dataset, FNM_EXTMATCH) != 0 ||
           error_refuse(error, "Zarr cannot hold an array at the path '%s'; write HDF5", dataset);
}

static bool add_dataset(DatasetSearch *search, const char *dataset, Error *error) {
    Names *datasets = search->datasets;
    if (tfind(dataset, &search->seen, compare_paths))
        return true;
    return (job_output_settings(search->job)->format != FORMAT_ZARR ||
            check_fits_zarr(dataset, error)) &&
           names_add(datasets, dataset, search->arena, error) &&
           (tsearch(datasets->name[datasets->count - 1], &search->seen, compare_paths) ||
            error_fail(error, "out of host memory for the names of datasets; ask for more"));
}

static bool add_entry(DatasetSearch *search, const char *entry, Error *error) {
    Arena arena = {0};
    Names matches = {0};
    bool ok;
    if (pattern_has_wildcards(entry)) {
        ok = search->reading->match(search->file, entry, &matches, &arena, error);
    } else {
        const char *dataset = search->reading->resolve(search->file, entry, &arena, error);
        ok = dataset && add_dataset(search, dataset, error) &&
             (!is_carried(job_output_settings(search->job), dataset) ||
              error_refuse(error,
                           "output.copy or output.follow names %s too; name it in only one place",
                           dataset));
    }
    for (size_t i = 0; ok && i < matches.count; i++)
        ok = is_carried(job_output_settings(search->job), matches.name[i]) ||
             add_dataset(search, matches.name[i], error);
    free(matches.name);
    arena_free(&arena);
    return ok;
}

// tdestroy() calls this for each name, which belongs to the arena.
static void forget_name(void *name) {
    (void)name;
}

// Where files are joined, the first of them says which datasets there are.
bool each_list_datasets(ReadContext *reading, const Job *job, Names *datasets, Arena *arena,
                        Error *error) {
    const Value *input = table_find(job_tree(job), "input"), *listed = table_find(input, "dataset");
    Names files = {0};
    if (!pattern_match_files(tables_dataset_name(job_tree(job), input).file, &files, arena,
                             error)) {
        free(files.name);
        return value_locate(table_find(input, "file"), error);
    }
    const Format *format = reading->find_format(files.name[0], error);
    DatasetSearch search = {job,      files.name[0], format ? format->reading : NULL,
                            datasets, NULL,          arena};
    bool ok = format != NULL;
    for (int i = 0; ok && i < list_count(listed); i++)
        ok = add_entry(&search, list_at(listed, i)->text, error) ||
             value_locate(list_at(listed, i), error);
    tdestroy(search.seen, forget_name);
    free(files.name);
    return ok && (datasets->count > 0 ||
                  value_refuse(listed, error,
                               "this matches only what output.copy and output.follow name; widen "
                               "the pattern, or take a name off those lists"));
}

const char *each_output_path(const Job *job, const char *dataset) {
    if (!*without_root(dataset))
        dataset = "/data";
    return job_output_settings(job)->format == FORMAT_ZARR ? without_root(dataset) : dataset;
}

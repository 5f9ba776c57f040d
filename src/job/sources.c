#include "src/job/sources.h"

#include "src/job/tables.h"

typedef struct {
    const Value *root;
    bool is_listed[MAX_SOURCES];
    NamedFiles *files;
} FileSearch;

// `table` is [input], a source or a step. Without a `file` of its own, it reads the input's.
static bool list_own_file(FileSearch *search, const Value *table, Error *error) {
    if (!table_find(table, "file"))
        return true;
    NamedFiles *files = search->files;
    DatasetName *names =
        memory_grow(files->name, files->count, &files->capacity, sizeof *names, error);
    if (!names)
        return false;
    files->name = names;
    names[files->count++] = tables_dataset_name(search->root, table);
    return true;
}

static bool list_with_steps(FileSearch *search, const Value *table, Error *error) {
    const Value *steps = tables_steps(search->root, table);
    bool ok = list_own_file(search, table, error);
    for (int i = 0; ok && i < list_count(steps); i++) {
        int number;
        const Value *source = tables_source(search->root, list_at(steps, i), &number);
        ok = list_own_file(search, list_at(steps, i), error);
        if (ok && source && !search->is_listed[number]) {
            search->is_listed[number] = true;
            ok = list_with_steps(search, source, error);
        }
    }
    return ok;
}

bool sources_list_files(const Job *job, NamedFiles *files, Error *error) {
    FileSearch search = {.root = job_tree(job), .files = files};
    return list_with_steps(&search, table_find(search.root, "input"), error);
}

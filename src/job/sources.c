#include "src/job/sources.h"

#include "src/job/tables.h"

#include <string.h>

typedef struct {
    const Value *root;
    bool is_listed[MAX_SOURCES];
    NamedFiles *files;
} FileSearch;

static bool add(FileSearch *search, NamedData name, Error *error) {
    NamedFiles *files = search->files;
    NamedData *names =
        memory_grow(files->name, files->count, &files->capacity, sizeof *names, error);
    if (!names)
        return false;
    files->name = names;
    names[files->count++] = name;
    return true;
}

// Lists `dataset`, or else the `other` of the table's files, which is in the same group if it has
// no slash.
static bool list_dataset(FileSearch *search, const Value *table, const char *dataset,
                         const char *other, Error *error) {
    DatasetName name = tables_dataset_name(search->root, table);
    bool is_neighbour = other && !strchr(other, '/');
    NamedData data = {.dataset = other && !is_neighbour ? other : dataset,
                      .neighbour = is_neighbour ? other : NULL,
                      .is_joined = name.join != JOIN_NONE,
                      .is_operand =
                          table != table_find(search->root, "input") && table_find(table, "file")};
    for (int i = 0; i < dataset_file_count(&name); i++) {
        data.file = dataset_file(&name, i);
        if (!add(search, data, error))
            return false;
    }
    return true;
}

// `table` is [input], a source or a step. With input.each, the input may list several datasets.
static bool list_data(FileSearch *search, const Value *table, const char *other, Error *error) {
    const Value *listed = table_find(table, "dataset");
    bool ok =
        list_dataset(search, table, tables_dataset_name(search->root, table).dataset, other, error);
    for (int i = 1; ok && i < list_count(listed) && !(other && strchr(other, '/')); i++)
        ok = list_dataset(search, table, list_at(listed, i)->text, other, error);
    return ok;
}

static bool list_step(FileSearch *search, const Value *table, const Value *step, Error *error) {
    const Value *where = table_find(step, "where");
    if (table_find(step, "file") || table_find(step, "dataset"))
        return list_data(search, step, where ? where->text : NULL, error);
    for (int i = 0; i < list_count(where); i++)
        if (!list_data(search, table, list_at(where, i)->text, error))
            return false;
    return true;
}

static bool list_with_steps(FileSearch *search, const Value *table, Error *error) {
    const Value *steps = tables_steps(search->root, table);
    const char *positions = table_text(table, "positions", NULL); // NULL for a list, too.
    bool ok = list_data(search, table, NULL, error) &&
              (!positions || add(search, (NamedData){positions, .is_operand = true}, error));
    for (int i = 0; ok && i < list_count(steps); i++) {
        const Value *step = list_at(steps, i), *source;
        ok = list_step(search, table, step, error);
        int number = BEFORE_SOURCES;
        while (ok && (source = tables_next_source(search->root, step, &number)))
            if (!search->is_listed[number]) {
                search->is_listed[number] = true;
                ok = list_with_steps(search, source, error);
            }
    }
    return ok;
}

bool sources_list_files(const Job *job, NamedFiles *files, Error *error) {
    FileSearch search = {.root = job_tree(job), .files = files};
    const Value *input = table_find(search.root, "input"),
                *output = table_find(search.root, "output");
    const Value *copy = table_find(output, "copy"), *follow = table_find(output, "follow");
    bool ok = list_with_steps(&search, input, error);
    for (int i = 0; ok && i < list_count(copy); i++)
        ok = list_data(&search, input, list_at(copy, i)->text, error);
    for (int i = 0; ok && follow && i < follow->count; i++)
        ok = list_data(&search, input, follow->items[i].key, error);
    return ok;
}

#include "src/job/tables.h"

#include "core/pattern.h"
#include "src/job/stated.h"

#include <string.h>

const Value *tables_steps(const Value *root, const Value *table) {
    return table == table_find(root, "input") ? table_find(root, "step")
                                              : table_find(table, "steps");
}

const Value *tables_source(const Value *root, const Value *step) {
    const Value *name = table_find(step, "source");
    return name ? table_find(table_find(root, "source"), name->text) : NULL;
}

const Value *tables_source_named(const Value *sources, FormulaToken token) {
    for (int i = 0; token.kind == TOKEN_NAME && sources && i < sources->count; i++)
        if (token_is(token, sources->items[i].key))
            return &sources->items[i];
    return NULL;
}

const Value *tables_next_source(const Value *root, const Value *step, int *number) {
    const Value *sources = table_find(root, "source"), *next = tables_source(root, step);
    if (next && next - sources->items <= *number)
        next = NULL;
    for (FormulaToken token = token_first(table_text(step, "text", "")); token.kind != TOKEN_END;
         token = token_next(token)) {
        const Value *named = tables_source_named(sources, token);
        if (named && named - sources->items > *number && (!next || named < next))
            next = named;
    }
    if (next)
        *number = (int)(next - sources->items);
    return next;
}

static Join table_join(const Value *table) {
    return (Join)(table_integer(table, "join", -1) + 1);
}

static void name_files(DatasetName *name, const Value *file) {
    name->file = file->text;
    name->listed = file->texts;
    name->listed_count = list_count(file) > 1 ? file->count : 0;
}

bool dataset_name_spans_files(const DatasetName *name) {
    return name->listed_count > 0 || path_is_pattern(name->file);
}

// A table that reads the input's own dataset reads its bits as the input does, unless it says more.
static StatedLayout layout_of(const Value *input, const Value *table) {
    const char *dataset = table_text(table, "dataset", NULL);
    StatedLayout layout = {0};
    if (!table_find(table, "file") &&
        (!dataset || strcmp(dataset, table_text(input, "dataset", "")) == 0))
        stated_layout_read(input, &layout);
    stated_layout_read(table, &layout);
    return layout;
}

DatasetName tables_dataset_name(const Value *root, const Value *table) {
    const Value *input = table_find(root, "input");
    DatasetName name = {.dataset = table_text(table, "dataset", NULL),
                        .join = table_join(table),
                        .stated = layout_of(input, table)};
    const Value *own = table_find(table, "file");
    name_files(&name, own ? own : table_find(input, "file"));
    if (own)
        return name;
    // A stack of other datasets is not implied: its new axis could broadcast against the wrong one.
    bool spans_files = table_join(input) == JOIN_CONCATENATE && dataset_name_spans_files(&name);
    if (name.join == JOIN_NONE && (!name.dataset || spans_files))
        name.join = table_join(input);
    if (!name.dataset)
        name.dataset = table_text(input, "dataset", NULL);
    return name;
}

const Value *tables_missing(const Value *root, const Value *table) {
    bool is_own =
        table_find(table, "missing") || table_find(table, "file") || table_find(table, "dataset");
    return table_find(is_own ? table : table_find(root, "input"), "missing");
}

OutputTypeChoice tables_output_type(const Value *root, DType *type) {
    const char *name = table_text(table_find(root, "output"), "dtype", NULL);
    if (!name)
        return OUTPUT_TYPE_UNSET;
    return dtype_parse(name, type) ? OUTPUT_TYPE_NAMED : OUTPUT_TYPE_SAME;
}

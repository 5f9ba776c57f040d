// Tables: text files of rows of numbers, read as 2D arrays of float64. A table is parsed whole when
// it is opened, on the main thread, and stays in memory until its reader is closed.
#include "io/array/read/catalog.h"
#include "io/array/read/lone_array.h"
#include "io/file/transfer.h"
#include "io/formats/table/parse.h"

#include <stdlib.h>

// Every rank holds a table's values outside its budget, and they may take four times the text.
enum { MOST_TABLE_BYTES = 32 << 20 };

extern const Format format_table;

static bool list(const char *path, struct Listing *listing, Error *error) {
    return lone_array_list(&format_table, path, "text", listing, error);
}

static bool probe(Catalog *catalog, Source *source, Error *error) {
    if (!lone_array_open(catalog, source, error))
        return false;
    if (source->file->size > MOST_TABLE_BYTES)
        return error_refuse(error,
                            "the table '%s' has %s, and the limit is %s; store it in a binary "
                            "format, such as HDF5",
                            source->path, size_text(source->file->size).text,
                            size_text(MOST_TABLE_BYTES).text);
    size_t size;
    char *text = transfer_load(source->open.descriptor, source->path, &size, error);
    Table table;
    bool ok = text && table_parse(text, size, source->path, &catalog->arena, &table, error);
    free(text);
    if (!ok)
        return false;
    source->kind = SOURCE_LIBRARY;
    source->shape = shape_make(2, (int64_t[]){table.rows, table.columns});
    source->type = DTYPE_F64;
    source->stored_bytes = source->file->size;
    source->heading = table.heading;
    source->format_state = table.values;
    return true;
}

static bool read_values(Source *source, const View *into, Error *error) {
    (void)error;
    Box whole = shape_box(&source->shape);
    View values = view_dense(source->format_state, DTYPE_F64, &whole);
    view_copy(into, &values, &into->box);
    return true;
}

static const FormatReading reading = {.list = list,
                                      .resolve = lone_array_resolve,
                                      .match = lone_array_match,
                                      .probe = probe,
                                      .read = read_values};

const Format format_table = {.name = "table", .reading = &reading};

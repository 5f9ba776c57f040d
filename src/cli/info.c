// `volproc info`: a table of each file's datasets.
#include "io/array/listing.h"
#include "io/array/reader.h"
#include "src/cli/commands.h"
#include "src/cli/console.h"
#include "src/cli/environment.h"
#include "src/cli/options.h"

#include <stdio.h>

enum { COLUMNS = 7 };

typedef struct {
    const char *cell[COLUMNS];
    Text size, stored;
} Row;

static void row_fill(Row *row, const ListedDataset *entry) {
    *row = (Row){.cell = {entry->name, entry->is_broken ? "broken" : "link", "", "", "", "", ""}};
    if (!entry->is_dataset)
        return;
    *row = (Row){.cell = {entry->name, entry->shape, entry->type, entry->storage,
                          *entry->filters ? entry->filters : "-", row->size.text, row->stored.text},
                 .size = size_text(entry->bytes),
                 .stored = entry->stored_bytes < 0 ? (Text){"-"} : size_text(entry->stored_bytes)};
}

// In UTF-8, an accented letter has more bytes than columns.
static int count_letters(const char *text) {
    int letters = 0;
    for (; *text; text++)
        letters += (*text & 0xc0) != 0x80;
    return letters;
}

static void row_print(const Row *row, const int width[COLUMNS], const char *link) {
    for (int i = 0; i < COLUMNS; i++) {
        int padding = i < COLUMNS - 1 || link ? width[i] + 2 - count_letters(row->cell[i]) : 0;
        printf("%s%*s", row->cell[i], padding, "");
    }
    printf("%s%s\n", link ? "-> " : "", link ? link : "");
}

static void row_measure(const Row *row, int width[COLUMNS]) {
    for (int i = 0; i < COLUMNS; i++)
        width[i] = (int)max_i64(width[i], count_letters(row->cell[i]));
}

static void print_listing(const Listing *listing) {
    static const Row heading = {
        .cell = {"dataset", "shape", "type", "storage", "filters", "size", "stored"}};
    int width[COLUMNS] = {0};
    Row row;
    row_measure(&heading, width);
    for (size_t i = 0; i < listing->count; i++) {
        row_fill(&row, &listing->entry[i]);
        row_measure(&row, width);
    }
    row_print(&heading, width, NULL);
    for (size_t i = 0; i < listing->count; i++) {
        row_fill(&row, &listing->entry[i]);
        row_print(&row, width, listing->entry[i].link);
    }
    if (listing->chosen)
        printf("A job that names no dataset reads %s\n", listing->chosen);
}

// A missing filter, virtual source or external file does not show in the table.
static void warn_of_unreadable(ReadContext *reading, const char *path, const Listing *listing) {
    Warnings warnings = {.callbacks = &CONSOLE_LOG};
    for (size_t i = 0; i < listing->count; i++) {
        const ListedDataset *entry = &listing->entry[i];
        if (!entry->holds_voxels || (entry->stored_bytes >= 0 && !*entry->filters))
            continue;
        Error error = {0};
        Reader *reader = reader_open(
            reading, &(ReadRequest){.name = {path, entry->name, JOIN_NONE}}, &warnings, &error);
        if (!reader)
            warnings_add(&warnings, "%s", error.message);
        reader_close(reader);
    }
    (void)fflush(stdout); // Checked at exit.
    warnings_flush(&warnings);
}

static int show_file(ReadContext *reading, const char *path) {
    Error error = {0};
    Listing listing = {0};
    bool ok = listing_read(reading, path, &listing, &error);
    if (ok) {
        print_listing(&listing);
        warn_of_unreadable(reading, path, &listing);
    }
    listing_free(&listing);
    return ok ? STATUS_DONE : error_print(&error);
}

int command_info(int argc, char **argv) {
    static const Syntax syntax = {
        .usage = "Usage: volproc info FILE...\n\n"
                 "Lists the shape, type, storage, filters and size of each dataset."};
    Error error = {0};
    Arguments arguments;
    if (!options_parse(&syntax, argc, argv, &arguments, &error))
        return error_print(&error);
    if (arguments.wants_help)
        return options_print_help(&syntax);
    if (arguments.count == 0)
        error_set(&error, STATUS_REFUSED, "name a file: volproc info FILE");
    ReadContext *reading = arguments.count == 0 ? NULL : environment_start_reading(&error);
    if (!reading)
        return error_print(&error);
    int status = STATUS_DONE;
    for (int i = 0; i < arguments.count; i++) {
        if (arguments.count > 1)
            printf("%s%s:\n", i ? "\n" : "", arguments.word[i]);
        int outcome = show_file(reading, arguments.word[i]);
        status = outcome == STATUS_DONE ? status : outcome;
    }
    read_context_free(reading);
    return status;
}

#include "src/cli/contents_table.h"

#include <inttypes.h>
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

static void print_table(const Listing *listing) {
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
}

// Such as "z (2 micrometer, from 10)".
static void print_axis(const Axis *axis) {
    const char *unit = unit_text(axis->unit, SPELLING_NAME);
    printf("%s", axis->name[0] ? axis->name : "?");
    if (axis->size == 0)
        return;
    printf(" (%g%s%s", axis->size, unit ? " " : "", unit ? unit : "");
    if (axis->origin != 0)
        printf(", from %g", axis->origin);
    printf(")");
}

// What has no column in the table, since few datasets have it.
static void print_notes(const ListedDataset *entry, const OpenedDataset *opened) {
    if (opened->was_opened && axes_are_known(&opened->axes) && opened->shape.rank > 1) {
        printf("%s has the axes ", entry->name);
        for (int axis = AXES - opened->shape.rank; axis < AXES; axis++) {
            print_axis(&opened->axes.axis[axis]);
            printf("%s", axis < AXES - 1 ? ", " : "\n");
        }
    }
    if (entry->shards)
        printf("%s is stored in shards of %s\n", entry->name, entry->shards);
    if (entry->absent_chunks > 0)
        printf("%s lacks %" PRId64 " of its %" PRId64 " chunks, which read as the fill value\n",
               entry->name, entry->absent_chunks, entry->chunk_count);
}

void contents_print(const FileContents *contents) {
    const Listing *listing = &contents->listing;
    print_table(listing);
    for (size_t i = 0; i < listing->count; i++)
        print_notes(&listing->entry[i], &contents->opened[i]);
    if (listing->chosen)
        printf("A job that names no dataset reads %s\n", listing->chosen);
}

// Turns the text of a table into rows of numbers. It takes what spreadsheets, scripts and people
// write, and refuses, by its line, whatever could be read in two ways.
// docs/formats/mrc-raw-tables.md gives the rules. It touches no file, and is for any thread.
#pragma once

#include "core/memory.h"

#include <stdint.h>

typedef struct {
    int64_t rows, columns; // Both at least 1.
    double *values;        // Row by row.
    const char *heading;   // The last line of text above the first row, be it a comment, or "".
} Table;

// The values and the heading are in the arena. `path` is for messages.
bool table_parse(const char *text, size_t size, const char *path, Arena *arena, Table *table,
                 Error *error);

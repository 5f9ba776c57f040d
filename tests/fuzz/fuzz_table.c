// The text of tables. One that is accepted must give the same values once it has been printed in
// the plainest way.
#include "io/formats/table/parse.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void require(bool holds) {
    if (!holds)
        abort();
}

static void check_printed(const Table *table, Arena *arena) {
    enum { CELL_BYTES = 32 };
    Error error = {0};
    int64_t count = table->rows * table->columns;
    char *text = arena_new(arena, (size_t)count, CELL_BYTES, &error), *end = text;
    require(count > 0 && text);
    for (int64_t i = 0; i < count; i++)
        end += snprintf(end, CELL_BYTES, "%.17g%c", table->values[i],
                        (i + 1) % table->columns ? ' ' : '\n');
    Table again;
    require(table_parse(text, (size_t)(end - text), "b.txt", arena, &again, &error));
    require(again.rows == table->rows && again.columns == table->columns);
    for (int64_t i = 0; i < count; i++)
        require(again.values[i] == table->values[i] ||
                (isnan(again.values[i]) && isnan(table->values[i])));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Arena arena = {0};
    Error error = {0};
    Table table;
    if (table_parse((const char *)data, size, "a.csv", &arena, &table, &error))
        check_printed(&table, &arena);
    else
        require(error.status == STATUS_REFUSED);
    arena_free(&arena);
    return 0;
}

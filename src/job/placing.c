#include "src/job/placing.h"

#include "src/job/tables.h"

#include <math.h>
#include <string.h>

const char *const blend_names[] = {[BLEND_LINEAR] = "linear",
                                   [BLEND_MEAN] = "mean",
                                   [BLEND_MAX] = "max",
                                   [BLEND_LAST] = "last",
                                   NULL};

bool placing_check(const Value *table, Error *error) {
    const Value *positions = table_find(table, "positions");
    if (strcmp(table_text(table, "join", ""), "mosaic") != 0) {
        const Value *key = positions ? positions : table_find(table, "blend");
        return !key ||
               value_refuse(key, error,
                            "'%s' goes with join = \"mosaic\"; set that, or remove this key",
                            key->key);
    }
    if (!positions)
        return value_refuse(table_find(table, "join"), error,
                            "a mosaic needs 'positions', with a row for each tile; add them, like "
                            "positions = [[0, 0], [0, 460.5]] or \"positions.csv\"");
    for (int row = 1; row < positions->count; row++)
        if (positions->items[row].count != positions->items[0].count)
            return value_refuse(&positions->items[row], error,
                                "row %d of 'positions' has %d numbers, and the first has %d; give "
                                "all the same axes",
                                row + 1, positions->items[row].count, positions->items[0].count);
    return true;
}

bool placing_read(const Value *root, const Value *table, Arena *arena, Placing *placing,
                  Error *error) {
    const Value *keys = table_find(table, "join") ? table : table_find(root, "input");
    const Value *positions = table_find(keys, "positions"), *mark = tables_missing(root, table);
    *placing = (Placing){.blend = (Blend)table_integer(keys, "blend", BLEND_LINEAR),
                         .missing = mark ? (double)mark->number : NAN};
    if (positions->kind == VALUE_TEXT) {
        placing->table = positions->text;
        return true;
    }
    placing->rows = positions->count;
    placing->columns = positions->items[0].count;
    double *next =
        arena_new(arena, (size_t)(placing->rows * placing->columns), sizeof *next, error);
    placing->positions = next;
    for (int row = 0; next && row < placing->rows; row++)
        for (int column = 0; column < placing->columns; column++)
            *next++ = list_number(&positions->items[row], column);
    return next != NULL;
}

bool placings_match(const Placing *a, const Placing *b) {
    bool match = a->blend == b->blend && a->rows == b->rows && a->columns == b->columns &&
                 (a->missing == b->missing || (isnan(a->missing) && isnan(b->missing))) &&
                 strcmp(a->table ? a->table : "", b->table ? b->table : "") == 0;
    for (int64_t i = 0; match && i < a->rows * a->columns; i++)
        match = a->positions[i] == b->positions[i];
    return match;
}

#include "src/job/tree.h"

#include <float.h>
#include <string.h>

_Static_assert(LDBL_MANT_DIG >= 64, "a number must hold any 64-bit integer");

static bool text_copy(const char **text, Arena *arena, Error *error) {
    return !*text || (*text = arena_printf(arena, error, "%s", *text));
}

bool tree_copy(Value *root, Arena *arena, Error *error) {
    root->typed = NULL;
    if (!text_copy(&root->key, arena, error) || !text_copy(&root->text, arena, error) ||
        !text_copy(&root->origin, arena, error))
        return false;
    if (root->count == 0)
        return true;
    Value *items = arena_new(arena, (size_t)root->count, sizeof *items, error);
    if (!items)
        return false;
    root->items = memcpy(items, root->items, (size_t)root->count * sizeof *items);
    for (int i = 0; i < root->count; i++)
        if (!tree_copy(&items[i], arena, error))
            return false;
    return true;
}

Value *table_find(const Value *table, const char *key) {
    if (!table || table->kind != VALUE_TABLE)
        return NULL;
    for (int i = 0; i < table->count; i++)
        if (strcmp(table->items[i].key, key) == 0)
            return &table->items[i];
    return NULL;
}

const char *table_text(const Value *table, const char *key, const char *fallback) {
    const Value *value = table_find(table, key);
    return value ? value->text : fallback;
}

double table_number(const Value *table, const char *key, double fallback) {
    const Value *value = table_find(table, key);
    return value ? (double)value->number : fallback;
}

int64_t table_integer(const Value *table, const char *key, int64_t fallback) {
    const Value *value = table_find(table, key);
    return value ? (int64_t)value->number : fallback;
}

int list_count(const Value *list) {
    if (!list)
        return 0;
    return list->kind == VALUE_LIST ? list->count : 1;
}

const Value *list_at(const Value *list, int place) {
    return list->kind == VALUE_LIST ? &list->items[place] : list;
}

double list_number(const Value *list, int place) {
    return (double)list_at(list, place)->number;
}

int64_t list_integer(const Value *list, int place) {
    return (int64_t)list_at(list, place)->number;
}

bool value_locate(const Value *value, Error *error) {
    if (value->line > 0)
        error_prefix(error, "%.500s:%d: ", value->origin, value->line);
    else
        error_prefix(error, "%.500s: ", value->origin);
    return false;
}

// --set KEY=VALUE. The value is checked later, with the rest of the job.
#include "src/job/advice.h"
#include "src/job/limits.h"
#include "src/job/tree.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *part[MAX_NESTING];
    int count;
    const char *value;
} KeyPath;

// A part in double quotes may hold dots, as the datasets in output.follow do.
static bool path_parse(const char *at, const Value *place, Arena *arena, KeyPath *path,
                       Error *error) {
    *path = (KeyPath){0};
    while (path->count < MAX_NESTING) {
        at += strspn(at, " ");
        bool quoted = *at == '"';
        at += quoted;
        size_t length = strcspn(at, quoted ? "\"" : ".= ");
        if (length == 0 || at[length] == '\0')
            break;
        path->part[path->count] = arena_printf(arena, error, "%.*s", (int)length, at);
        if (!path->part[path->count++])
            return false;
        at += length + quoted;
        at += strspn(at, " ");
        if (*at == '=') {
            path->value = at + 1;
            return true;
        }
        if (*at++ != '.')
            break;
    }
    return value_refuse(place, error,
                        "this is not KEY=VALUE; write it like input.file=a.h5 or step.2.angle=45");
}

static void value_forget_lines(Value *value) {
    value->line = 0;
    for (int i = 0; i < value->count; i++)
        value_forget_lines(&value->items[i]);
}

// Shells and scripts write numbers that TOML does not allow, such as .5 and 007. Longer runs of
// digits stay text, as a double would round them.
static Value value_from_plain(const char *typed, const char *origin) {
    char *end;
    double number = strtod(typed, &end);
    size_t length = strspn(typed, "+-.0123456789eE");
    if (length > 0 && end == typed + length && *end == '\0' && fabs(number) < 0x1p53)
        return (Value){.kind = VALUE_NUMBER,
                       .number = number,
                       .is_integer = !strpbrk(typed, ".eE") && number != 0, // -0 has a sign.
                       .origin = origin};
    return (Value){.kind = VALUE_TEXT, .text = typed, .origin = origin};
}

// A TOML value, or else plain text.
static bool value_parse(const char *typed, const char *origin, Arena *arena, Value *value,
                        Error *error) {
    const char *line = arena_printf(arena, error, "value = %s", typed);
    typed = arena_printf(arena, error, "%s", typed);
    if (!line || !typed)
        return false;
    Value root;
    Error fault = {0};
    if (tree_parse(origin, line, strlen(line), arena, &root, &fault) && root.count == 1)
        *value = root.items[0];
    else
        *value = value_from_plain(typed, origin);
    if (fault.status == STATUS_FAILED)
        return error_fail(error, "%s", fault.message);
    value->typed = typed;
    value_forget_lines(value);
    return true;
}

Value *table_find_or_add(Value *table, const char *key, const char *origin, Arena *arena,
                         Error *error) {
    Value *member = table_find(table, key);
    if (member)
        return member;
    Value *items = arena_new(arena, (size_t)table->count + 1, sizeof *items, error);
    if (!items)
        return NULL;
    for (int i = 0; i < table->count; i++)
        items[i] = table->items[i];
    bool holds_steps = strcmp(key, table->key ? "steps" : "step") == 0;
    table->items = items;
    items[table->count] =
        (Value){.kind = holds_steps ? VALUE_LIST : VALUE_TABLE, .key = key, .origin = origin};
    return &items[table->count++];
}

static Value *list_find_named(Value *list, const char *wanted, const Value *place, Error *error) {
    Advice advice = advice_start(wanted);
    for (int i = 0; i < list->count; i++) {
        const Value *name = table_find(&list->items[i], "name");
        if (!name || name->kind != VALUE_TEXT)
            continue;
        if (strcmp(name->text, wanted) == 0)
            return &list->items[i];
        advice_offer(&advice, name->text);
    }
    (void)value_refuse(place, error,
                       "no step has name = \"%.80s\"; %sgive a step that name, or use its number, "
                       "counted from 1",
                       wanted, advice_nearest(&advice).text);
    return NULL;
}

static Value *list_find(Value *list, const char *part, const Value *place, Error *error) {
    char *end;
    long number = strtol(part, &end, 10);
    if (*end != '\0')
        return list_find_named(list, part, place, error);
    if (number >= 1 && number <= list->count)
        return &list->items[number - 1];
    (void)value_refuse(place, error,
                       "there is no %.80s %.80s: the job has %d of them, counted from 1",
                       list->key ? list->key : "item", part, list->count);
    return NULL;
}

bool tree_override(Value *root, const char *set, Arena *arena, Error *error) {
    Value place = {.origin = arena_printf(arena, error, "--set %.200s", set)};
    KeyPath path;
    if (!place.origin || !path_parse(set, &place, arena, &path, error))
        return false;
    Value *at = root;
    for (int i = 0; i < path.count; i++) {
        if (at->kind == VALUE_TABLE)
            at = table_find_or_add(at, path.part[i], place.origin, arena, error);
        else if (at->kind == VALUE_LIST)
            at = list_find(at, path.part[i], &place, error);
        else
            return value_refuse(&place, error,
                                "'%.80s' is one value, with no '%.80s' in it; end "
                                "the key there",
                                path.part[i - 1], path.part[i]);
        if (!at)
            return false;
    }
    const char *key = at->key;
    if (!value_parse(path.value, place.origin, arena, at, error))
        return false;
    at->key = key;
    return true;
}

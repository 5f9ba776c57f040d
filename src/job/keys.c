#include "src/job/keys.h"

#include "src/job/advice.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"

// A lone letter is binary, as it is to Slurm.
static double unit_bytes(const char *unit) {
    static const char prefixes[] = "KMGTP";
    if (*unit == '\0' || strcasecmp(unit, "B") == 0)
        return 1;
    for (int power = 0; prefixes[power]; power++) {
        if (strncasecmp(unit, &prefixes[power], 1) != 0)
            continue;
        if (unit[1] == '\0' || strcasecmp(unit + 1, "iB") == 0)
            return pow(1024, power + 1);
        if (strcasecmp(unit + 1, "B") == 0)
            return pow(1000, power + 1);
    }
    return 0;
}

bool size_parse(const char *text, int64_t *bytes) {
    char *end;
    double amount = strtod(text, &end);
    if (end != text + strspn(text, DIGITS "."))
        return false;
    amount = round(amount * unit_bytes(end + strspn(end, " ")));
    if (amount < 1 || amount > 0x1p60)
        return false;
    *bytes = (int64_t)amount;
    return true;
}

static Text value_describe(const Value *value) {
    Text words = {"a date or time"};
    const size_t size = sizeof words.text;
    if (value->kind == VALUE_TEXT && value->text[0] == '\0')
        snprintf(words.text, size, "empty");
    else if (value->kind == VALUE_TEXT)
        snprintf(words.text, size, "the text \"%.80s\"", value->text);
    else if (value->kind == VALUE_NUMBER)
        snprintf(words.text, size, "%.*Lg", value->is_integer ? 20 : 15, value->number);
    else if (value->kind == VALUE_BOOL)
        snprintf(words.text, size, "%s", value->number != 0 ? "true" : "false");
    else if (value->kind == VALUE_LIST)
        snprintf(words.text, size, "a list of %d", value->count);
    else if (value->kind == VALUE_TABLE)
        snprintf(words.text, size, "a table");
    return words;
}

static Text key_describe_item(const Key *key) {
    static const char *const types[] = {[KEY_TEXT] = "text in quotes",
                                        [KEY_CHOICE] = "a name in quotes",
                                        [KEY_BOOL] = "true or false",
                                        [KEY_INTEGER] = "a whole number",
                                        [KEY_NUMBER] = "a finite number",
                                        [KEY_VOXEL] = "a number",
                                        [KEY_SIZE] = "a size above zero with a unit",
                                        [KEY_TABLE] = "a table"};
    Text words;
    if (key->type == KEY_INTEGER && key->least > -MAX_VOXELS)
        snprintf(words.text, sizeof words.text, "%s from %" PRId64 " to %" PRId64, types[key->type],
                 key->least, key->most);
    else
        snprintf(words.text, sizeof words.text, "%s", types[key->type]);
    return words;
}

static Text key_describe_list(const Key *key) {
    const char *list = key->form >= FORM_ROWS ? "a list of lists" : "a list";
    Text words;
    if (key->longest == 0)
        snprintf(words.text, sizeof words.text, "%s%s", list, key->fewest ? " of 1 or more" : "");
    else if (key->fewest == key->longest)
        snprintf(words.text, sizeof words.text, "%s of %d", list, key->longest);
    else
        snprintf(words.text, sizeof words.text, "%s of %d to %d", list, key->fewest, key->longest);
    return words;
}

static bool key_refuse(const Value *value, const Key *key, const char *verb, const char *wanted,
                       Error *error) {
    return value_refuse(value, error, "'%.80s' %s %s, not %s; write it like %.80s = %s", key->name,
                        verb, wanted, value_describe(value).text, key->name, key->example);
}

static bool choice_check(Value *value, const Key *key, Error *error) {
    for (int i = 0; key->choices[i]; i++) {
        if (strcasecmp(value->text, key->choices[i]) == 0) {
            value->text = key->choices[i];
            value->number = i;
            return true;
        }
    }
    Advice advice = advice_start(value->text);
    for (int i = 0; key->choices[i]; i++)
        advice_offer(&advice, key->choices[i]);
    return value_refuse(value, error, "unknown %s '%.80s'; %suse one of: %s", key->name,
                        value->text, advice_nearest(&advice).text, advice.choices);
}

static bool value_read_digits(Value *value) {
    if (value->text[0] == '\0' || value->text[strspn(value->text, DIGITS)] != '\0')
        return false;
    errno = 0;
    value->number = (long double)strtoull(value->text, NULL, 10);
    return errno == 0;
}

static bool value_read_size(Value *value) {
    if (value->kind == VALUE_NUMBER)
        return value->number >= 1 && value->number <= 0x1p60L;
    int64_t bytes;
    if (value->kind != VALUE_TEXT || !size_parse(value->text, &bytes))
        return false;
    value->number = (long double)bytes;
    return true;
}

static bool value_read(Value *value, const Key *key) {
    bool is_number = value->kind == VALUE_NUMBER;
    switch (key->type) {
    case KEY_TEXT: return value->kind == VALUE_TEXT && value->text[0] != '\0';
    case KEY_CHOICE: return value->kind == VALUE_TEXT;
    case KEY_BOOL: return value->kind == VALUE_BOOL;
    case KEY_INTEGER:
        return is_number && value->number == floorl(value->number) &&
               value->number >= (long double)key->least && value->number <= (long double)key->most;
    case KEY_NUMBER: return is_number && isfinite(value->number);
    case KEY_VOXEL:
        return is_number || value->kind == VALUE_BOOL ||
               (value->kind == VALUE_TEXT && value_read_digits(value));
    case KEY_SIZE: return value_read_size(value);
    default: return value->kind == VALUE_TABLE;
    }
}

static bool item_check(Value *value, const Key *key, Error *error) {
    // On a command line, 007 and 1e5 are names as well as numbers.
    if (key->type == KEY_TEXT && value->kind != VALUE_TEXT && value->typed)
        *value = (Value){
            .kind = VALUE_TEXT, .key = value->key, .text = value->typed, .origin = value->origin};
    if (!value_read(value, key))
        return key_refuse(value, key, value->key ? "must be" : "must hold items that are each",
                          key_describe_item(key).text, error);
    return key->type != KEY_CHOICE || choice_check(value, key, error);
}

static bool list_check(Value *list, const Key *key, Error *error) {
    if (list->kind != VALUE_LIST || list->count < key->fewest ||
        (key->longest > 0 && list->count > key->longest))
        return key_refuse(list, key, "must be", key_describe_list(key).text, error);
    for (int i = 0; i < list->count; i++)
        if (!item_check(&list->items[i], key, error))
            return false;
    return true;
}

bool key_check(Value *value, const Key *key, Error *error) {
    // On a command line, [12] is a pattern for a name, though it reads as a list of a number.
    bool is_list =
        value->kind == VALUE_LIST && !(key->type == KEY_TEXT && value->typed && value->count > 0 &&
                                       value->items[0].kind != VALUE_TEXT);
    if (key->form == FORM_ONE || (key->form == FORM_ONE_OR_LIST && !is_list))
        return item_check(value, key, error);
    if (key->form < FORM_ROWS)
        return list_check(value, key, error);
    if (key->form == FORM_ROWS_OR_FILE && value->kind == VALUE_TEXT && value->text[0] != '\0')
        return true;
    if (value->kind != VALUE_LIST || value->count == 0)
        return key_refuse(value, key, "must be", key_describe_list(key).text, error);
    for (int row = 0; row < value->count; row++)
        if (!list_check(&value->items[row], key, error))
            return false;
    return true;
}

static const Key *keys_find(const Key *keys, const char *name) {
    for (; keys && keys->name; keys++)
        if (strcmp(keys->name, name) == 0)
            return keys;
    return NULL;
}

static bool member_check(Value *member, const char *title, const Key *keys, const Key *more_keys,
                         Error *error) {
    const Key *key = keys_find(keys, member->key);
    if (!key)
        key = keys_find(more_keys, member->key);
    if (key)
        return key_check(member, key, error);
    Advice advice = advice_start(member->key);
    for (key = keys; key->name; key++)
        advice_offer(&advice, key->name);
    for (key = more_keys; key && key->name; key++)
        advice_offer(&advice, key->name);
    return value_refuse(member, error, "unknown key '%.80s' in %s; %suse one of: %s", member->key,
                        title, advice_nearest(&advice).text, advice.choices);
}

bool keys_check(Value *table, const char *title, const Key *keys, const Key *more_keys,
                Error *error) {
    for (int i = 0; i < table->count; i++)
        if (!member_check(&table->items[i], title, keys, more_keys, error))
            return false;
    for (const Key *key = keys; key->name; key++)
        if (key->required && !table_find(table, key->name))
            return value_refuse(table, error, "%s needs '%s'; add it, like %s = %s", title,
                                key->name, key->name, key->example);
    return true;
}

bool keys_check_apart(const Value *table, const char *key, const char *other, Error *error) {
    const Value *second = table_find(table, other);
    if (second && table_find(table, key))
        return value_refuse(second, error, "'%s' and '%s' cannot go together; keep one of them",
                            key, other);
    return true;
}

bool keys_check_together(const Value *table, const char *key, const char *needed, Error *error) {
    const Value *value = table_find(table, key);
    if (value && !table_find(table, needed))
        return value_refuse(value, error, "'%s' goes with '%s'; add that key, or remove this one",
                            key, needed);
    return true;
}

bool keys_check_one_of(const Value *table, const char *const keys[3], Error *error) {
    if (!table_find(table, keys[0]) && !table_find(table, keys[1]) && !table_find(table, keys[2]))
        return value_refuse(table, error, "this step needs one of '%s', '%s' and '%s'; add one",
                            keys[0], keys[1], keys[2]);
    return keys_check_apart(table, keys[0], keys[1], error) &&
           keys_check_apart(table, keys[0], keys[2], error) &&
           keys_check_apart(table, keys[1], keys[2], error);
}

// A TOML document as a tree of plain C values, each of which knows where it was written, so that a
// message can point there. A job is kept in this form, and steps read their keys from it.
#pragma once

#include "core/memory.h"

#include <stdint.h>

BEGIN_C_LINKAGE

typedef enum {
    VALUE_TEXT,
    VALUE_NUMBER,
    VALUE_BOOL,
    VALUE_DATE,
    VALUE_LIST,
    VALUE_TABLE
} ValueKind;

typedef struct Value {
    // Exact for any 64-bit integer. Checking also leaves here the bytes of a size, and the place
    // of a name among its choices.
    long double number;
    ValueKind kind;
    bool is_integer;
    bool is_filled;  // A name whose placeholders have been replaced, so that braces are literal.
    bool is_opaque;  // The `args` of a user's function, whose keys mean nothing to volproc.
    const char *key; // In its table, or NULL.
    const char *text;
    const char *typed;  // The whole value of a --set, as it was typed.
    const char *origin; // The job file's name, or the --set.
    int line;           // 0 where there is none.
    int count;
    struct Value *items; // Of a list or table, in the order they were written.
    const char **texts;  // Of a list of files in a checked job, whose `text` is the first of them.
    const struct UserFunction *function; // Of a step that calls one: see functions.h.
} Value;

// `origin` must outlive the tree.
bool tree_parse(const char *origin, const char *text, size_t length, Arena *arena, Value *root,
                Error *error);

// Applies the KEY=VALUE of a --set.
bool tree_override(Value *root, const char *set, Arena *arena, Error *error);

// Makes a tree independent of the arena that it was in.
bool tree_copy(Value *root, Arena *arena, Error *error);

// A checked job as TOML, in the arena.
const char *tree_text(const Value *root, Arena *arena, Error *error);

// One value as TOML, in the arena.
const char *value_text(const Value *value, Arena *arena, Error *error);

// A new member is an empty table, or an empty list if it is one for steps.
Value *table_find_or_add(Value *table, const char *key, const char *origin, Arena *arena,
                         Error *error);

// NULL if the key or the table is absent.
Value *table_find(const Value *table, const char *key);

// For checked tables: a key's value, or else the fallback.
const char *table_text(const Value *table, const char *key, const char *fallback);
double table_number(const Value *table, const char *key, double fallback);
int64_t table_integer(const Value *table, const char *key, int64_t fallback);

// These take a lone value for a list of one, and NULL for an empty list.
int list_count(const Value *list);
const Value *list_at(const Value *list, int place);
double list_number(const Value *list, int place);
int64_t list_integer(const Value *list, int place);

// Puts the value's file and line before the error's message. Always false.
bool value_locate(const Value *value, Error *error);

#define value_refuse(value, error, ...)                                                            \
    (error_set(error, STATUS_REFUSED, __VA_ARGS__), value_locate(value, error), error_false())

END_C_LINKAGE

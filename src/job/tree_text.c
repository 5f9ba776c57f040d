// Writes a checked job back as TOML, laid out as people write it.
#include "src/job/placeholders.h"
#include "src/job/tree.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ITEMS_ON_LINE = 16 };

static void print_letter(FILE *out, char letter) {
    if (letter == '"' || letter == '\\')
        fprintf(out, "\\%c", letter);
    else if ((unsigned char)letter < ' ' || letter == 0x7f)
        fprintf(out, "\\u%04X", (unsigned)letter);
    else
        fputc(letter, out);
}

static void print_text(FILE *out, const char *text, bool escapes_placeholders) {
    fputc('"', out);
    while (*text) {
        int length = escapes_placeholders ? placeholder_length(text) : 0;
        if (length > 0)
            fprintf(out, "{%.*s}", length, text);
        else
            print_letter(out, *text);
        text += length > 0 ? length : 1;
    }
    fputc('"', out);
}

static void print_key(FILE *out, const char *key) {
    static const char bare[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
    if (*key && key[strspn(key, bare)] == '\0')
        fputs(key, out);
    else
        print_text(out, key, false);
}

// With the fewest digits that read back the same.
static void print_real(FILE *out, double number) {
    char digits[32] = "nan";
    for (int precision = DBL_DIG; precision <= DBL_DECIMAL_DIG && !isnan(number); precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, number);
        if (strtod(digits, NULL) == number)
            break;
    }
    fprintf(out, "%s%s", digits, strpbrk(digits, ".en") ? "" : ".0");
}

static void print_value(FILE *out, const Value *value);

static void print_member(FILE *out, const Value *member) {
    print_key(out, member->key);
    fputs(" = ", out);
    print_value(out, member);
}

static void print_list(FILE *out, const Value *list) {
    fputc('[', out);
    for (int i = 0; i < list->count; i++) {
        bool breaks = list->items[i].kind == VALUE_TABLE || (i > 0 && i % ITEMS_ON_LINE == 0);
        fprintf(out, "%s%s", i > 0 ? "," : "", breaks ? "\n  " : i > 0 ? " " : "");
        print_value(out, &list->items[i]);
    }
    fputc(']', out);
}

static void print_inline_table(FILE *out, const Value *table) {
    fputc('{', out);
    for (int i = 0; i < table->count; i++) {
        fputs(i > 0 ? ", " : "", out);
        print_member(out, &table->items[i]);
    }
    fputc('}', out);
}

static void print_value(FILE *out, const Value *value) {
    if (value->kind == VALUE_TABLE)
        print_inline_table(out, value);
    else if (value->kind == VALUE_LIST)
        print_list(out, value);
    else if (value->kind == VALUE_TEXT)
        print_text(out, value->text, value->is_filled);
    else if (value->kind == VALUE_BOOL)
        fputs(value->number != 0 ? "true" : "false", out);
    else if (value->is_integer)
        fprintf(out, "%.0Lf", value->number);
    else
        print_real(out, (double)value->number);
}

static void print_section(FILE *out, const char *before, const char *name, const char *after,
                          const Value *table) {
    if (!table)
        return;
    fputs(before, out);
    print_key(out, name);
    fputs(after, out);
    for (int i = 0; i < table->count; i++) {
        print_member(out, &table->items[i]);
        fputc('\n', out);
    }
}

static void print_job(FILE *out, const Value *root) {
    const Value *sources = table_find(root, "source"), *steps = table_find(root, "step");
    print_section(out, "[", "input", "]\n", table_find(root, "input"));
    for (int i = 0; sources && i < sources->count; i++)
        print_section(out, "\n[source.", sources->items[i].key, "]\n", &sources->items[i]);
    for (int i = 0; i < list_count(steps); i++)
        print_section(out, "\n[[", "step", "]]\n", list_at(steps, i));
    print_section(out, "\n[", "output", "]\n", table_find(root, "output"));
    print_section(out, "\n[", "run", "]\n", table_find(root, "run"));
}

static const char *print_to_arena(void (*print)(FILE *, const Value *), const Value *value,
                                  Arena *arena, Error *error) {
    char *buffer = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&buffer, &size);
    bool printed = out != NULL;
    if (out) {
        print(out, value);
        printed = !ferror(out);
        printed = fclose(out) == 0 && printed && buffer;
    }
    const char *text = printed ? arena_printf(arena, error, "%s", buffer) : NULL;
    if (!printed)
        error_set(error, STATUS_FAILED, "out of host memory for the job's text; ask for more");
    free(buffer);
    return text;
}

const char *tree_text(const Value *root, Arena *arena, Error *error) {
    return print_to_arena(print_job, root, arena, error);
}

const char *value_text(const Value *value, Arena *arena, Error *error) {
    return print_to_arena(print_value, value, arena, error);
}

#include "io/formats/table/row.h"

#include "core/hash.h"
#include "core/portable.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"

// The exact decimal form of any float64 fits.
enum { LONGEST_NUMBER = 1100 };

size_t snippet_length(Snippet text) {
    return (size_t)(text.end - text.start);
}

static bool snippet_starts_with(Snippet text, const char *prefix) {
    return snippet_length(text) >= strlen(prefix) &&
           strncasecmp(text.start, prefix, strlen(prefix)) == 0;
}

const char *snippet_find(Snippet text, char wanted) {
    return memchr(text.start, wanted, snippet_length(text));
}

bool snippet_has_only(Snippet text, const char *allowed) {
    while (text.start < text.end && strchr(allowed, *text.start))
        text.start++;
    return text.start == text.end;
}

static bool is_blank(char letter) {
    return letter == ' ' || letter == '\t';
}

static Snippet snippet_trim(Snippet text) {
    while (text.start < text.end && is_blank(*text.start))
        text.start++;
    while (text.start < text.end && is_blank(text.end[-1]))
        text.end--;
    return text;
}

// A spreadsheet writes these in a cell whose formula failed. Taken for a comment, one would hide
// its row.
static bool starts_with_formula_error(Snippet text) {
    static const char *const errors[] = {"#N/A",  "#DIV/0!", "#VALUE!", "#REF!",
                                         "#NUM!", "#NAME?",  "#NULL!"};
    for (int i = 0; i < COUNT_OF(errors); i++)
        if (snippet_starts_with(text, errors[i]))
            return true;
    return false;
}

Snippet line_without_comment(Snippet line) {
    const char *mark = snippet_find(line, '#');
    if (!mark || starts_with_formula_error((Snippet){mark, line.end}))
        return line;
    // A spreadsheet puts quotes around a comment that has a separator in it.
    return (Snippet){line.start, mark == line.start + 1 && *line.start == '"' ? line.start : mark};
}

// Takes the next cell, and its separator, off the front of `rest`.
static Snippet cell_take(Snippet *rest, char separator) {
    const char *at = rest->start;
    while (separator == SEPARATOR_BLANK && at < rest->end && is_blank(*at))
        at++;
    Snippet cell = {at, at};
    for (bool is_quoted = false; at < rest->end; at++) {
        is_quoted ^= *at == '"';
        if (!is_quoted && (separator == SEPARATOR_BLANK ? is_blank(*at) : *at == separator))
            break;
    }
    cell.end = at;
    rest->start = at + (at < rest->end);
    return snippet_trim(cell);
}

static Snippet cell_unquote(Snippet cell) {
    bool is_quoted = snippet_length(cell) >= 2 && *cell.start == '"' && cell.end[-1] == '"';
    return is_quoted ? snippet_trim((Snippet){cell.start + 1, cell.end - 1}) : cell;
}

// Whether a text that has a comma could be a whole number from 1,000 to 999,999.
static bool may_be_thousands(const char *text) {
    text += *text == '-' || *text == '+';
    size_t digits = strspn(text, DIGITS);
    return digits >= 1 && digits <= 3 && *text != '0' && text[digits] == ',' &&
           strspn(text + digits + 1, DIGITS) == 3 && text[digits + 4] == '\0';
}

// Reads a cell as a number if it is one, and notes its decimal mark in the row.
static bool cell_read_number(Snippet cell, bool may_have_comma, double *value, TableRow *row) {
    static const char typeset_minus[] = "\u2212";
    char text[LONGEST_NUMBER + 2];
    bool is_typeset = snippet_starts_with(cell, typeset_minus);
    Snippet rest = {cell.start + (is_typeset ? strlen(typeset_minus) : 0), cell.end};
    if (snippet_length(rest) > LONGEST_NUMBER)
        return false;
    text[0] = '-';
    memcpy(text + is_typeset, rest.start, snippet_length(rest));
    text[is_typeset + snippet_length(rest)] = '\0';
    char *comma = may_have_comma ? strchr(text, ',') : NULL, *end;
    bool is_sure_comma = comma && !may_be_thousands(text);
    if (comma)
        *comma = '.';
    errno = 0;
    *value = strtod(text, &end);
    // strtod() would also take hexadecimal, and anything in brackets after "nan".
    if (end == text || *end != '\0' || strpbrk(text, "xX(") || (errno == ERANGE && isinf(*value)))
        return false;
    Snippet *mark = comma ? &row->comma : strchr(text, '.') ? &row->point : NULL;
    if (mark && !mark->start)
        *mark = cell;
    row->has_sure_comma |= is_sure_comma;
    return true;
}

// Programs write these for a value that they lack, so they do not make a line a heading.
static bool cell_is_word(Snippet cell) {
    static const char *const gaps[] = {"NA", "N/A", "null", "None", "-", "?"};
    for (int i = 0; i < COUNT_OF(gaps); i++)
        if (snippet_length(cell) == strlen(gaps[i]) && snippet_starts_with(cell, gaps[i]))
            return false;
    bool has_digit = false;
    for (const char *at = cell.start; at < cell.end; at++)
        has_digit |= *at >= '0' && *at <= '9';
    return !starts_with_formula_error(cell) && !(has_digit && strchr(DIGITS "+-.,", *cell.start));
}

static void row_add_other(TableRow *row, Snippet cell) {
    bool is_word = cell_is_word(cell);
    row->starts_with_word |= is_word && row->numbers + row->others == 0;
    if (row->others++ == 0)
        row->other = cell;
    if (is_word && !row->word.start)
        row->word = cell;
}

TableRow row_read(Snippet line, char separator, double *values, int64_t room) {
    TableRow row = {.pattern = HASH_START};
    uint64_t next_place = 0;
    for (uint64_t place = 0; line.start < line.end; place++) {
        Snippet whole = cell_take(&line, separator), cell = cell_unquote(whole);
        if (cell.start == cell.end)
            continue;
        row.has_gap |= next_place > 0 && place > next_place;
        next_place = place + 1;
        row.pattern = hash_word(row.pattern, place);
        double value;
        bool may_have_comma = separator != SEPARATOR_BLANK || cell.start != whole.start;
        if (!cell_read_number(cell, may_have_comma, &value, &row))
            row_add_other(&row, cell);
        else if (row.numbers++ < room)
            values[row.numbers - 1] = value;
    }
    return row;
}

char line_find_separator(Snippet line) {
    static const char candidates[] = {';', ',', '\t', SEPARATOR_BLANK};
    char first_present = '\0';
    for (int i = 0; i < COUNT_OF(candidates); i++) {
        if (candidates[i] != SEPARATOR_BLANK && !snippet_find(line, candidates[i]))
            continue;
        if (row_read(line, candidates[i], NULL, 0).others == 0)
            return candidates[i];
        if (!first_present)
            first_present = candidates[i];
    }
    return first_present;
}

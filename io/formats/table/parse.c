#include "io/formats/table/parse.h"

#include "core/box.h"
#include "io/formats/table/row.h"

#include <inttypes.h>
#include <string.h>

// The arguments for "%.*s" in a message.
#define SHOWN(snippet) (int)min_i64((snippet).end - (snippet).start, 60), (snippet).start

// A line without its comment, or one cell of it, and the line's number.
typedef struct {
    Snippet text;
    int64_t number; // From 1, so that 0 means none.
} Line;

typedef struct {
    const char *path;
    Snippet rest;
    Line line; // The one that was read last.

    // The first row of numbers, which all others must be like.
    Line first;
    TableRow first_row;
    char separator;
    Line heading; // The last line above it that is not empty.

    // What the rows so far say of decimal marks.
    Line point, comma;
    bool has_sure_comma;
} Parser;

#define refuse_line(parser, line, error, format, ...)                                              \
    error_refuse(error, "'%s', line %" PRId64 ": " format, (parser)->path, (line).number,          \
                 __VA_ARGS__)

// Moves on to the next line that is not empty. A spreadsheet writes an empty row as separators
// alone. Lines end in LF, CR LF or CR.
static bool next_line(Parser *parser) {
    Snippet *rest = &parser->rest;
    while (rest->start < rest->end) {
        const char *end = rest->start;
        while (end < rest->end && *end != '\n' && *end != '\r')
            end++;
        parser->line.text = line_without_comment((Snippet){rest->start, end});
        parser->line.number++;
        end += rest->end - end >= 2 && memcmp(end, "\r\n", 2) == 0;
        rest->start = end + (end < rest->end);
        if (!snippet_has_only(parser->line.text, " \t,;\""))
            return true;
    }
    return false;
}

static TableRow row_of(const Parser *parser, Snippet text, double *values, int64_t room) {
    // A row that was typed by hand among tabbed ones may have spaces.
    bool lacks_tabs = parser->separator == '\t' && !snippet_find(text, '\t');
    return row_read(text, lacks_tabs ? (char)SEPARATOR_BLANK : parser->separator, values, room);
}

static bool refuse_cell(const Parser *parser, Line line, Snippet cell, const char *remedy,
                        Error *error) {
    if (!snippet_has_only(cell, "0123456789+-eE.,; \t") ||
        snippet_has_only(cell, "0123456789+-eE."))
        return refuse_line(parser, line, error, "'%.*s' is not a number; correct it, write nan, %s",
                           SHOWN(cell), remedy);
    return refuse_line(parser, line, error,
                       "'%.*s' is ambiguous here; use one separator throughout, put semicolons or "
                       "tabs beside decimal commas, and nothing between thousands",
                       SHOWN(cell));
}

// Whether a line above the first row may be a row too, in which something is spoilt. A title such
// as "Scan 12" is not.
static bool may_be_row(const Parser *parser, const TableRow *row) {
    if (!row->word.start)
        return row->numbers > 0 || row->others == parser->first_row.numbers;
    return row->numbers > 0 && row->numbers + row->others == parser->first_row.numbers &&
           !(parser->separator == SEPARATOR_BLANK && row->starts_with_word);
}

// `above` stands before the lines that lie between the last line of mere words and the first row.
static bool check_headings(Parser above, const Parser *parser, Error *error) {
    while (next_line(&above) && above.line.number < parser->first.number) {
        TableRow row = row_of(parser, above.line.text, NULL, 0);
        if (may_be_row(parser, &row))
            return refuse_cell(parser, above.line, row.other,
                               "or start the line with # if it is a heading", error);
    }
    return true;
}

static bool refuse_rowless(Parser above, Error *error) {
    if (!next_line(&above))
        return error_refuse(error, "'%s' has no row of numbers; a table needs at least one",
                            above.path);
    TableRow row = row_read(above.line.text, line_find_separator(above.line.text), NULL, 0);
    return refuse_cell(&above, above.line, row.other, "or remove its column", error);
}

// Passes over titles and headings.
static bool find_first_row(Parser *parser, Error *error) {
    Parser above = *parser;
    while (next_line(parser)) {
        parser->separator = line_find_separator(parser->line.text);
        parser->first_row = row_of(parser, parser->line.text, NULL, 0);
        if (parser->first_row.others == 0) {
            parser->first = parser->line;
            return check_headings(above, parser, error);
        }
        parser->heading = parser->line;
        if (parser->first_row.numbers == 0 && parser->first_row.word.start)
            above = *parser;
    }
    return refuse_rowless(above, error);
}

static bool row_check(Parser *parser, const TableRow *row, Error *error) {
    Line line = parser->line;
    if (row->others > 0)
        return refuse_cell(parser, line, row->other, "or start the line with # to leave it out",
                           error);
    // Several tabs in a row may merely line the columns up.
    if (row->has_gap && parser->separator != '\t')
        return refuse_line(parser, line, error, "%s", "it has an empty cell; write nan there");
    if (row->numbers != parser->first_row.numbers)
        return refuse_line(parser, line, error,
                           "it has %" PRId64 " number%s, but line %" PRId64 " has %" PRId64
                           "; give all rows as many, with nan for a missing one",
                           row->numbers, plural(row->numbers), parser->first.number,
                           parser->first_row.numbers);
    if (row->pattern != parser->first_row.pattern)
        return refuse_line(parser, line, error,
                           "its empty cells are not those of line %" PRId64 "; write nan in them",
                           parser->first.number);
    if (row->point.start && !parser->point.number)
        parser->point = (Line){row->point, line.number};
    if (row->comma.start && !parser->comma.number)
        parser->comma = (Line){row->comma, line.number};
    parser->has_sure_comma |= row->has_sure_comma;
    return true;
}

// Semicolons are used so that commas can be decimal. Beside other separators, a comma may stand
// between thousands, unless some number shows that it does not.
static bool check_decimal_marks(const Parser *parser, Error *error) {
    Line comma = parser->comma, point = parser->point;
    if (comma.number && point.number)
        return refuse_line(parser, comma, error,
                           "'%.*s' is ambiguous, since line %" PRId64 " has '%.*s'; use one "
                           "decimal mark throughout, and nothing between thousands",
                           SHOWN(comma.text), point.number, SHOWN(point.text));
    return !comma.number || parser->has_sure_comma || parser->separator == ';' ||
           refuse_line(parser, comma, error,
                       "'%.*s' is ambiguous, since its comma may be decimal or stand between "
                       "thousands; write a point or nothing in its place",
                       SHOWN(comma.text));
}

// Rows such as "1,5" are two columns, unless something suggests one column with decimal commas: a
// heading without a comma right above them, or a row such as "1,05". `rows` stands at the first
// row.
static bool check_pairs(Parser rows, Error *error) {
    if (rows.separator != ',' || rows.first_row.numbers != 2)
        return true;
    bool is_one_heading = rows.heading.number > 0 && rows.heading.number + 1 == rows.first.number &&
                          !snippet_find(rows.heading.text, ',');
    Line doubt = is_one_heading ? rows.first : (Line){0};
    do {
        TableRow row = row_read(rows.line.text, ';', NULL, 0);
        if (!row.comma.start)
            return true;
        const char *comma = snippet_find(row.comma, ',');
        if (!doubt.number && row.comma.end - comma > 2 && comma[1] == '0')
            doubt = rows.line;
    } while (next_line(&rows));
    return !doubt.number ||
           refuse_line(&rows, doubt, error,
                       "'%.*s' is ambiguous, since it may be two numbers or one with a decimal "
                       "comma; use decimal points, or semicolons between columns",
                       SHOWN(doubt.text));
}

// Reads from the first row on. With no values in the table, it only counts the rows.
static bool rows_read(Parser parser, Table *table, Error *error) {
    table->rows = 0;
    do {
        double *values = table->values ? table->values + table->rows * table->columns : NULL;
        TableRow row = row_of(&parser, parser.line.text, values, values ? table->columns : 0);
        if (!row_check(&parser, &row, error))
            return false;
        table->rows++;
    } while (next_line(&parser));
    return check_decimal_marks(&parser, error);
}

// `above` is all of the text before the first row.
static const char *heading_copy(Snippet above, Arena *arena, Error *error) {
    while (above.end > above.start && strchr(" \t\r\n,;", above.end[-1]))
        above.end--;
    const char *start = above.end;
    while (start > above.start && start[-1] != '\n' && start[-1] != '\r')
        start--;
    return arena_printf(arena, error, "%.*s", (int)(above.end - start), start);
}

bool table_parse(const char *text, size_t size, const char *path, Arena *arena, Table *table,
                 Error *error) {
    static const char byte_order_mark[] = "\uFEFF";
    if (memchr(text, '\0', size))
        return error_refuse(error,
                            "'%s' is binary or UTF-16, and not a table in plain text; save it as "
                            "UTF-8",
                            path);
    Parser parser = {.path = path, .rest = {text, text + size}};
    if (size >= strlen(byte_order_mark) && !memcmp(text, byte_order_mark, strlen(byte_order_mark)))
        parser.rest.start += strlen(byte_order_mark);
    if (!find_first_row(&parser, error))
        return false;
    *table = (Table){.columns = parser.first_row.numbers};
    if (!rows_read(parser, table, error) || !check_pairs(parser, error))
        return false;
    table->heading = heading_copy((Snippet){text, parser.first.text.start}, arena, error);
    if (!table->heading)
        return false;
    table->values = arena_new(arena, (size_t)(table->rows * table->columns), sizeof(double), error);
    return table->values && rows_read(parser, table, error);
}

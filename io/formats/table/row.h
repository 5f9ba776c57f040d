// Splits one line of a table into cells, and says what they hold. parse.c decides what the line
// means for the table. These are pure functions, for any thread.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Part of a text. It does not end in a NUL.
typedef struct {
    const char *start, *end;
} Snippet;

size_t snippet_length(Snippet text);
// The first place of a character, or NULL.
const char *snippet_find(Snippet text, char wanted);
// Whether every character is one of those in `allowed`.
bool snippet_has_only(Snippet text, const char *allowed);

// As a separator, a blank stands for any run of spaces and tabs.
enum { SEPARATOR_BLANK = ' ' };

// What the cells of a line hold. Each Snippet is the first such cell, and starts at NULL if none
// is.
typedef struct {
    int64_t numbers;
    int64_t others;   // Cells that are neither empty nor numbers.
    uint64_t pattern; // A hash of the places of the cells that are not empty.
    Snippet other;
    Snippet word;  // One of the others that reads like a name, and not like a spoilt number.
    Snippet point; // A number with a decimal point.
    Snippet comma; // A number with a comma.
    bool has_gap;  // An empty cell lies between two that are not.
    bool starts_with_word;
    bool has_sure_comma; // A comma that cannot be one between thousands, as that of 1,234 can.
} TableRow;

// Leaves out the line's comment.
Snippet line_without_comment(Snippet line);

// The first of semicolon, comma, tab and blank that splits the line into nothing but numbers. If
// none does, it is the first that the line has.
char line_find_separator(Snippet line);

// Stores the first `room` numbers in `values`.
TableRow row_read(Snippet line, char separator, double *values, int64_t room);

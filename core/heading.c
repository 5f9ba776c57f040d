#include "core/heading.h"

#include <ctype.h>
#include <string.h>

// A word is a run of letters. A capital after a small letter starts another, as in "PositionX".
static size_t word_length(const char *text) {
    size_t length = 0;
    while (isalpha((unsigned char)text[length]) &&
           !(length > 0 && isupper((unsigned char)text[length]) &&
             islower((unsigned char)text[length - 1])))
        length++;
    return length;
}

// The letter of the axis that a word such as "x", "dx" or "XPos" names, or 0.
static char word_axis(const char *word, size_t length) {
    bool is_distance = length == 2 && tolower((unsigned char)word[0]) == 'd';
    bool leads = length > 2 && isupper((unsigned char)word[1]) && islower((unsigned char)word[2]);
    char letter = (char)tolower((unsigned char)word[is_distance]);
    return (length == 1 || is_distance || leads) && strchr("zyx", letter) ? letter : '\0';
}

void heading_check_axes(const char *heading, int columns, const char *path, Warnings *warnings) {
    static const char *const TAKEN[] = {"", "x", "y, x", "z, y, x"};
    char named[sizeof "z, y, x"] = "";
    size_t used = 0;
    for (const char *at = heading; at && *at;) {
        size_t length = word_length(at);
        char letter = word_axis(at, length);
        if (letter && !strchr(named, letter)) {
            if (used > 0)
                named[used++] = ',', named[used++] = ' ';
            named[used++] = letter;
        }
        at += length > 0 ? length : 1;
    }
    if (used > 1 && strcmp(named, TAKEN[columns]) != 0)
        warnings_add(warnings,
                     "the heading of '%s' names %s, but its columns are taken as %s; put them in "
                     "that order and remove any other, or correct the heading",
                     path, named, TAKEN[columns]);
}

#include "src/job/token.h"

#include "core/portable.h"

#include <string.h>

#define SPACE " \t\r\n"
#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

static bool is_among(char character, const char *set) {
    return character != '\0' && strchr(set, character);
}

static int number_length(const char *start) {
    size_t length = strspn(start, DIGITS LETTERS ".");
    if (is_among(start[length - 1], "eE") && is_among(start[length], "+-"))
        length += 1 + strspn(start + length + 1, DIGITS LETTERS ".");
    return (int)length;
}

// The last three are no operators of formulas. Being whole tokens, they get advice of their own.
static int symbol_length(const char *start) {
    static const char *const pairs[] = {"**", "<=", ">=", "==", "!=", "//", "&&", "||"};
    for (int i = 0; i < COUNT_OF(pairs); i++)
        if (strncmp(start, pairs[i], 2) == 0)
            return 2;
    return 1;
}

FormulaToken token_first(const char *text) {
    const char *start = text + strspn(text, SPACE);
    if (*start == '\0')
        return (FormulaToken){TOKEN_END, start, 0};
    if (is_among(start[*start == '.'], DIGITS))
        return (FormulaToken){TOKEN_NUMBER, start, number_length(start)};
    if (!is_among(*start, LETTERS))
        return (FormulaToken){TOKEN_SYMBOL, start, symbol_length(start)};
    const char *end = start + strspn(start, DIGITS LETTERS);
    bool is_called = end[strspn(end, SPACE)] == '(';
    return (FormulaToken){is_called ? TOKEN_FUNCTION : TOKEN_NAME, start, (int)(end - start)};
}

bool token_is(FormulaToken token, const char *spelling) {
    return strncmp(token.start, spelling, (size_t)token.length) == 0 &&
           spelling[token.length] == '\0';
}

// Cuts the text of a formula into tokens. The formula's parser in src/steps calls this, and so does
// tables.c, which must know the sources that a formula names. It is pure, and for any thread.
#pragma once

#include <stdbool.h>

typedef enum {
    TOKEN_END,
    TOKEN_NUMBER, // Anything that starts like one, with the letters and dots that cling to it.
    TOKEN_NAME,
    TOKEN_FUNCTION, // A name that comes before a "(".
    TOKEN_SYMBOL,   // An operator, a bracket, or any other byte.
} TokenKind;

typedef struct {
    TokenKind kind;
    const char *start;
    int length;
} FormulaToken;

// The first token of a text, after any white space.
FormulaToken token_first(const char *text);

static inline FormulaToken token_next(FormulaToken token) {
    return token_first(token.start + token.length);
}

bool token_is(FormulaToken token, const char *spelling);

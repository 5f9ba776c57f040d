#include "src/steps/formula/expression.h"

#include "kernels/formula.h"
#include "src/steps/number.h"

#include <stdio.h>

Expression *expression_add(Formula *formula, Expression leaf, Error *error) {
    Expression *added = arena_new(&formula->arena, 1, sizeof *added, error);
    if (!added)
        return NULL;
    *added = leaf;
    added->has_voxel |= leaf.kind == EXPRESSION_VOXEL;
    formula->has_extreme_constant |= !number_suits_float32(leaf.number);
    return added;
}

static bool op_gives_truth(OpCode code, const Expression *const *arguments) {
    if (code == OP_WHERE)
        return arguments[1]->is_truth && arguments[2]->is_truth;
    return (code >= OP_LESS && code <= OP_OR) || code == OP_IS_NAN || code == OP_IS_FINITE;
}

static double numbers_apply(OpCode code, const Expression *const *arguments, int count) {
    double shelf = count == MAX_ARGUMENTS ? arguments[1]->number : 0;
    return apply_any_op_f64(code, arguments[0]->number, arguments[count - 1]->number, &shelf);
}

// While one argument is computed, the results of those before it lie on shelves.
static int shelves_needed(const Expression *const *arguments, int count) {
    int most = 0, least = MAX_OPS, computed = 0;
    for (int i = 0; i < count; i++) {
        if (arguments[i]->kind != EXPRESSION_OP)
            continue;
        most = (int)max_i64(most, arguments[i]->shelves);
        least = (int)min_i64(least, arguments[i]->shelves);
        computed++;
    }
    return computed > 1 ? (int)max_i64(most, least + computed - 1) : most;
}

Expression *expression_apply(Formula *formula, OpCode code, FormulaToken token,
                             const Expression *const *arguments, int count, Error *error) {
    Expression made = {.kind = EXPRESSION_NUMBER,
                       .token = token,
                       .code = code,
                       .argument_count = count,
                       .shelves = shelves_needed(arguments, count),
                       .is_truth = op_gives_truth(code, arguments)};
    for (int i = 0; i < count; i++) {
        made.argument[i] = arguments[i];
        made.has_voxel |= arguments[i]->has_voxel;
        if (arguments[i]->kind != EXPRESSION_NUMBER)
            made.kind = EXPRESSION_OP;
    }
    if (made.kind == EXPRESSION_NUMBER)
        made.number = numbers_apply(code, arguments, count);
    return expression_add(formula, made, error);
}

// The text from the token on, as far as it is plain ASCII on one line.
static int excerpt_length(FormulaToken token) {
    enum { LONGEST = 20 };
    int length = 0;
    while (length < LONGEST && token.start[length] >= ' ' && token.start[length] <= '~')
        length++;
    return length;
}

// Bytes count as columns, since the first character that is not ASCII is itself the error.
void formula_locate(const Formula *formula, FormulaToken token, Error *error) {
    const char *line_start = formula->text->text;
    int line = 1, length = excerpt_length(token);
    for (const char *at = line_start; at < token.start; at++)
        if (*at == '\n')
            line++, line_start = at + 1;
    char line_words[32] = "";
    if (line > 1)
        snprintf(line_words, sizeof line_words, "line %d, ", line);
    error_prefix(error, "in the formula, at %scolumn %d%s%.*s%s: ", line_words,
                 (int)(token.start - line_start) + 1, length ? " ('" : "", length, token.start,
                 length ? "')" : "");
    value_locate(formula->text, error);
}

#include "src/steps/formula/names.h"

#include "src/job/advice.h"
#include "src/job/tables.h"

#include <math.h>
#include <stdio.h>

typedef struct {
    const char *name;
    ExpressionKind kind;
    int rank; // For an index or a length: its axis, counted from the last, which is 1.
    double number;
} BuiltIn;

static const BuiltIn BUILT_INS[] = {
    {"v", .kind = EXPRESSION_VOXEL},           {"z", EXPRESSION_INDEX, .rank = 3},
    {"y", EXPRESSION_INDEX, .rank = 2},        {"x", EXPRESSION_INDEX, .rank = 1},
    {"nz", EXPRESSION_NUMBER, 3, NAN},         {"ny", EXPRESSION_NUMBER, 2, NAN},
    {"nx", EXPRESSION_NUMBER, 1, NAN},         {"pi", EXPRESSION_NUMBER, .number = M_PI},
    {"nan", EXPRESSION_NUMBER, .number = NAN}, {"inf", EXPRESSION_NUMBER, .number = INFINITY},
};

static const Function FUNCTIONS[] = {
    {"where", 3, OP_WHERE},  {"abs", 1, OP_ABS},         {"sqrt", 1, OP_SQRT},
    {"exp", 1, OP_EXP},      {"log", 1, OP_LN},          {"log10", 1, OP_LOG10},
    {"sin", 1, OP_SIN},      {"cos", 1, OP_COS},         {"arctan2", 2, OP_ARCTAN2},
    {"hypot", 2, OP_HYPOT},  {"minimum", 2, OP_MINIMUM}, {"maximum", 2, OP_MAXIMUM},
    {"clip", 3, OP_MAXIMUM}, {"floor", 1, OP_FLOOR},     {"ceil", 1, OP_CEIL},
    {"round", 1, OP_ROUND},  {"isnan", 1, OP_IS_NAN},    {"isfinite", 1, OP_IS_FINITE},
};

static Text token_text(FormulaToken token) {
    Text text;
    snprintf(text.text, sizeof text.text, "%.*s", (int)min_i64(token.length, 80), token.start);
    return text;
}

const Function *function_find(const Formula *formula, FormulaToken name, Error *error) {
    for (int i = 0; i < COUNT_OF(FUNCTIONS); i++)
        if (token_is(name, FUNCTIONS[i].name))
            return &FUNCTIONS[i];
    Text wrong = token_text(name);
    Advice advice = advice_start(wrong.text);
    for (int i = 0; i < COUNT_OF(FUNCTIONS); i++)
        advice_offer(&advice, FUNCTIONS[i].name);
    (void)formula_refuse(formula, name, error, "there is no function '%s'; %suse one of: %s",
                         wrong.text, advice_nearest(&advice).text, advice.choices);
    return NULL;
}

static bool refuse_unknown(const Formula *formula, const Value *sources, FormulaToken name,
                           Error *error) {
    Text wrong = token_text(name);
    Advice advice = advice_start(wrong.text);
    for (int i = 0; i < COUNT_OF(BUILT_INS); i++)
        advice_offer(&advice, BUILT_INS[i].name);
    for (int i = 0; sources && i < sources->count; i++)
        advice_offer(&advice, sources->items[i].key);
    return formula_refuse(formula, name, error,
                          "there is no name '%s'; %sadd [source.%s], or use one of: %s", wrong.text,
                          advice_nearest(&advice).text, wrong.text, advice.choices);
}

// Finds the operand among the formula's, or adds it.
static bool operand_number(Formula *formula, FormulaOperand operand, int *number, Error *error) {
    for (*number = 0; *number < formula->operand_count; ++*number)
        if (formula->operand[*number].source == operand.source &&
            formula->operand[*number].axis == operand.axis)
            return true;
    if (formula->operand_count == MAX_OPERANDS)
        return formula_refuse(formula, operand.token, error,
                              "it names more than %d sources and indices, which is the limit; "
                              "split it into two steps, or combine some of them in a source",
                              MAX_OPERANDS);
    formula->operand[formula->operand_count++] = operand;
    return true;
}

// Completes a leaf with what the scope says of its name. `built_in` may be NULL.
static bool leaf_bind(Formula *formula, const Scope *scope, const BuiltIn *built_in,
                      Expression *leaf, Error *error) {
    FormulaToken name = leaf->token;
    const Value *source = tables_source_named(scope->sources, name);
    if (!source && !built_in)
        return refuse_unknown(formula, scope->sources, name, error);
    if (source && built_in)
        return formula_refuse(formula, name, error,
                              "'%s' has a meaning of its own in formulas; rename [source.%s]",
                              built_in->name, built_in->name);
    if (source)
        return operand_number(formula, (FormulaOperand){source, 0, name}, &leaf->operand, error);
    if (built_in->rank > scope->shape->rank)
        return formula_refuse(formula, name, error,
                              "the data's shape here, %s, has too few axes for '%s'; x is the last "
                              "axis, and y the one before it",
                              shape_text(scope->shape).text, built_in->name);
    int axis = AXES - built_in->rank;
    if (leaf->kind == EXPRESSION_INDEX)
        return operand_number(formula, (FormulaOperand){NULL, axis, name}, &leaf->operand, error);
    if (built_in->rank > 0)
        leaf->number = (double)scope->shape->length[axis];
    return true;
}

Expression *name_resolve(Formula *formula, const Scope *scope, FormulaToken name, Error *error) {
    const BuiltIn *built_in = NULL;
    for (int i = 0; i < COUNT_OF(BUILT_INS); i++)
        if (token_is(name, BUILT_INS[i].name))
            built_in = &BUILT_INS[i];
    Expression leaf = {.kind = built_in ? built_in->kind : EXPRESSION_SOURCE,
                       .token = name,
                       .number = built_in ? built_in->number : 0};
    if (scope && !leaf_bind(formula, scope, built_in, &leaf, error))
        return NULL;
    return expression_add(formula, leaf, error);
}

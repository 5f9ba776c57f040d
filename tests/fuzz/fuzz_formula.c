// The text of formulas. The ops of one that is accepted must give what its tree of expressions
// does, and a refusal must say where the fault is.
#include "kernels/formula.h"
#include "src/job/limits.h"
#include "src/steps/formula/compile.h"
#include "src/steps/formula/parse.h"

#include <stdlib.h>

static void require(bool holds) {
    if (!holds)
        abort();
}

static const double OPERANDS[MAX_OPERANDS] = {3, -1.5, 0, 7, 0.25, 1, 100, -2};

static double tree_value(const Expression *tree, double voxel) {
    if (tree->kind != EXPRESSION_OP)
        return tree->kind == EXPRESSION_NUMBER  ? tree->number
               : tree->kind == EXPRESSION_VOXEL ? voxel
                                                : OPERANDS[tree->operand];
    double values[MAX_ARGUMENTS] = {0};
    for (int i = 0; i < tree->argument_count; i++)
        values[i] = tree_value(tree->argument[i], voxel);
    return apply_any_op_f64(tree->code, values[0], values[tree->argument_count - 1], &values[1]);
}

// Also checks that no op reads a shelf that is still empty.
static double ops_value(const Op *ops, int count, double value) {
    double shelves[MAX_SHELVES] = {0};
    bool is_filled[MAX_SHELVES] = {false};
    for (const Op *op = ops; op < ops + count; op++) {
        double argument = op->value;
        if (op->operand >= FIRST_SHELF) {
            require(is_filled[op->operand - FIRST_SHELF]);
            argument = shelves[op->operand - FIRST_SHELF];
        } else if (op->operand != NO_OPERAND) {
            argument = OPERANDS[op->operand];
        }
        is_filled[op->shelf] |= op->code == OP_SHELVE;
        require(op->code < OP_SHELVE || is_filled[op->shelf]);
        value = apply_any_op_f64(op->code, value, argument, &shelves[op->shelf]);
    }
    return value;
}

// A bound may give either of two equal zeros, whose sign a division would then make plain.
static bool has_bound(const Op *ops, int count) {
    for (const Op *op = ops; op < ops + count; op++)
        if (op->code == OP_AT_LEAST || op->code == OP_AT_MOST || op->code == OP_MINIMUM ||
            op->code == OP_MAXIMUM)
            return true;
    return false;
}

static void check_values(const Formula *formula, const Op *ops, int count) {
    const double voxels[] = {2.5, -4, 0, NAN};
    for (int i = 0; i < COUNT_OF(voxels) && !has_bound(ops, count); i++) {
        double wanted = tree_value(formula->root, voxels[i]);
        double got = ops_value(ops, count, voxels[i]);
        require(got == wanted || (isnan(got) && isnan(wanted)));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Value named[] = {{.key = "a"}, {.key = "b"}, {.key = "c"},
                     {.key = "d"}, {.key = "e"}, {.key = "flat"}};
    Value sources = {.kind = VALUE_TABLE, .count = COUNT_OF(named), .items = named};
    Shape shape = shape_make(3, (int64_t[]){4, 5, 6});
    char *copy = strndup((const char *)data, size);
    require(copy != NULL);
    Value text = {.kind = VALUE_TEXT, .text = copy, .origin = "job.toml"};
    Formula checked = {.text = &text}, formula = {.text = &text};
    Error error = {0};
    Op ops[MAX_OPS];
    int count;
    if (formula_parse(&checked, NULL, &error) &&
        formula_parse(&formula, &(Scope){&shape, &sources}, &error) &&
        formula_compile(&formula, ops, &count, &error))
        check_values(&formula, ops, count);
    else
        require(error.status == STATUS_REFUSED &&
                (strstr(error.message, "column") || strlen(copy) > MAX_FORMULA_LENGTH));
    arena_free(&checked.arena);
    arena_free(&formula.arena);
    free(copy);
    return 0;
}

#include "src/steps/formula/compile.h"

#include <math.h>

// A formula that needs its voxel after the running value has changed keeps it on this shelf.
enum { VOXEL_SHELF = 0 };

typedef struct {
    const Formula *formula;
    Error *error;
    Op *ops;
    int count;
    bool holds_voxel; // The running value is still the voxel.
    bool reads_voxel_shelf;
} Compiler;

static bool is_leaf(const Expression *expression) {
    return expression->kind != EXPRESSION_OP;
}

// `cause` is the expression that a message points to.
static bool emit(Compiler *compiler, const Expression *cause, Op op) {
    if (compiler->count == MAX_OPS)
        return formula_refuse(compiler->formula, cause->token, compiler->error,
                              "it takes more than %d operations, which is the limit; split it into "
                              "two steps",
                              MAX_OPS);
    if (op.shelf == MAX_SHELVES)
        return formula_refuse(compiler->formula, cause->token, compiler->error,
                              "it must hold more than %d results at once, which is the limit; "
                              "split it into two steps",
                              MAX_SHELVES);
    compiler->ops[compiler->count++] = op;
    compiler->holds_voxel &= op.code == OP_SHELVE;
    return true;
}

// An op whose argument is a leaf. A bound that is a number makes a basic op, which fuses with more.
static Op op_on_leaf(Compiler *compiler, OpCode code, const Expression *leaf) {
    if (leaf->kind == EXPRESSION_VOXEL) {
        compiler->reads_voxel_shelf = true;
        return (Op){code, .operand = FIRST_SHELF + VOXEL_SHELF};
    }
    if (leaf->kind != EXPRESSION_NUMBER)
        return (Op){code, .operand = (int16_t)leaf->operand};
    if ((code == OP_MAXIMUM || code == OP_MINIMUM) && !isnan(leaf->number))
        code = code == OP_MAXIMUM ? OP_AT_LEAST : OP_AT_MOST;
    return (Op){code, NO_OPERAND, .value = leaf->number};
}

// Changes the op to the one that takes its two sides the other way round, if there is one.
static bool op_mirror(OpCode *code) {
    static const OpCode pairs[][2] = {{OP_SUBTRACT, OP_SUBTRACT_FROM},
                                      {OP_DIVIDE, OP_DIVIDE_INTO},
                                      {OP_LESS, OP_GREATER},
                                      {OP_LESS_EQUAL, OP_GREATER_EQUAL},
                                      {OP_WHERE, OP_WHERE_NOT}};
    for (int i = 0; i < COUNT_OF(pairs); i++)
        if (*code == pairs[i][0] || *code == pairs[i][1]) {
            *code = pairs[i][*code == pairs[i][0]];
            return true;
        }
    return *code != OP_MODULO && *code != OP_POWER && *code != OP_ARCTAN2;
}

// Whether `a` is better computed before `b`. A leaf needs no computing. Otherwise the side that
// needs more shelves goes first, while they are free, or else the one that has the voxel, while
// that is still at hand.
static bool goes_first(const Expression *a, const Expression *b) {
    if (is_leaf(a) != is_leaf(b))
        return is_leaf(b);
    return a->shelves != b->shelves ? a->shelves > b->shelves : a->has_voxel && !b->has_voxel;
}

// This and the functions below may use the shelves from `shelf` on.
static bool compile_value(Compiler *compiler, const Expression *expression, int shelf);

static bool compile_to_shelf(Compiler *compiler, const Expression *expression, int shelf) {
    return compile_value(compiler, expression, shelf) &&
           emit(compiler, expression, (Op){OP_SHELVE, NO_OPERAND, .shelf = (int16_t)shelf});
}

// Makes an op whose argument is the expression. One that is no leaf is computed, and takes a shelf.
static bool compile_argument(Compiler *compiler, OpCode code, const Expression *argument,
                             int *shelf, Op *op) {
    if (is_leaf(argument)) {
        *op = op_on_leaf(compiler, code, argument);
        return true;
    }
    *op = (Op){code, .operand = (int16_t)(FIRST_SHELF + *shelf)};
    return compile_to_shelf(compiler, argument, (*shelf)++);
}

static bool compile_binary(Compiler *compiler, const Expression *binary, int shelf) {
    const Expression *left = binary->argument[0], *right = binary->argument[1];
    OpCode code = binary->code;
    // An argument is computed before the running value is, unless it is a leaf.
    bool swaps =
        is_leaf(left) || is_leaf(right) ? goes_first(right, left) : goes_first(left, right);
    swaps = swaps && op_mirror(&code);
    Op op;
    return compile_argument(compiler, code, swaps ? left : right, &shelf, &op) &&
           compile_value(compiler, swaps ? right : left, shelf) && emit(compiler, binary, op);
}

static bool compile_where(Compiler *compiler, const Expression *where, int shelf) {
    OpCode code = OP_WHERE;
    bool swaps = goes_first(where->argument[2], where->argument[1]) && op_mirror(&code);
    const Expression *shelved = where->argument[1 + swaps], *other = where->argument[2 - swaps];
    bool is_voxel = shelved->kind == EXPRESSION_VOXEL;
    int place = is_voxel ? VOXEL_SHELF : shelf++;
    compiler->reads_voxel_shelf |= is_voxel;
    Op op;
    if ((!is_voxel && !compile_to_shelf(compiler, shelved, place)) ||
        !compile_argument(compiler, code, other, &shelf, &op))
        return false;
    op.shelf = (int16_t)place;
    return compile_value(compiler, where->argument[0], shelf) && emit(compiler, where, op);
}

static bool compile_value(Compiler *compiler, const Expression *expression, int shelf) {
    if (expression->kind == EXPRESSION_VOXEL && compiler->holds_voxel)
        return true;
    if (is_leaf(expression))
        return emit(compiler, expression, op_on_leaf(compiler, OP_LOAD, expression));
    if (expression->code == OP_WHERE)
        return compile_where(compiler, expression, shelf);
    if (expression->argument_count == 2)
        return compile_binary(compiler, expression, shelf);
    return compile_value(compiler, expression->argument[0], shelf) &&
           emit(compiler, expression, (Op){expression->code, .operand = NO_OPERAND});
}

// Whether the voxel needs its shelf only shows while compiling, so the first try goes without.
bool formula_compile(const Formula *formula, Op ops[MAX_OPS], int *count, Error *error) {
    const Compiler start = {formula, error, ops, .holds_voxel = true};
    Compiler compiler = start;
    bool ok = compile_value(&compiler, formula->root, 0);
    if (ok && compiler.reads_voxel_shelf) {
        compiler = start;
        ok = compile_to_shelf(&compiler, &(Expression){.kind = EXPRESSION_VOXEL}, VOXEL_SHELF) &&
             compile_value(&compiler, formula->root, VOXEL_SHELF + 1);
    }
    *count = compiler.count;
    return ok;
}

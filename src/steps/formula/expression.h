// A formula as a tree of expressions, which parse.c builds and compile.c turns into the ops of a
// tail. All of this folder is pure, and runs on the thread that checks a job or builds its graph.
#pragma once

#include "kernels/kernel.h"
#include "src/job/token.h"
#include "src/job/tree.h"

typedef enum {
    EXPRESSION_NUMBER,
    EXPRESSION_VOXEL,
    EXPRESSION_INDEX,
    EXPRESSION_SOURCE,
    EXPRESSION_OP,
} ExpressionKind;

enum { MAX_ARGUMENTS = 3 };

typedef struct Expression {
    ExpressionKind kind;
    FormulaToken token; // Where a message about it points.
    double number;      // EXPRESSION_NUMBER.
    int operand;        // An index or a source: its place among the formula's operands.
    // EXPRESSION_OP. The arguments of OP_WHERE are in the order of np.where's.
    OpCode code;
    const struct Expression *argument[MAX_ARGUMENTS];
    int argument_count;

    int shelves; // About how many it takes to compute, which decides what is computed first.
    bool has_voxel;
    bool is_truth; // It is always 0 or 1.
    // An &, | or ~ of a bare name, outside parentheses. Beside a comparison, that is a slip.
    bool is_loose_logic;
} Expression;

// An array that a formula reads besides the voxels: a source, or else the indices along an axis.
typedef struct {
    const Value *source;
    int axis;
    FormulaToken token; // Its first use.
} FormulaOperand;

// It starts zeroed, apart from its text. Whoever made it frees its arena.
typedef struct {
    const Value *text;
    Arena arena;
    const Expression *root;
    FormulaOperand operand[MAX_OPERANDS];
    int operand_count;
    bool has_extreme_constant; // One lies outside float32's range.
} Formula;

// Copies a leaf into the formula. This and the next return NULL if memory runs out.
Expression *expression_add(Formula *formula, Expression leaf, Error *error);

// An op on one, two or three expressions. If all are numbers, so is the result, which is then
// worked out in float64, as Python would.
Expression *expression_apply(Formula *formula, OpCode code, FormulaToken token,
                             const Expression *const *arguments, int count, Error *error);

// Puts the job's line, and the token's column in the formula, before the error's message.
void formula_locate(const Formula *formula, FormulaToken token, Error *error);

#define formula_refuse(formula, token, error, ...)                                                 \
    (error_set(error, STATUS_REFUSED, __VA_ARGS__), formula_locate(formula, token, error),         \
     error_false())

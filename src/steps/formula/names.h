// The names that a formula may use, and what they stand for. parse.c calls this.
#pragma once

#include "src/steps/formula/expression.h"

// What a formula's names are looked up in.
typedef struct {
    const Shape *shape;   // The data's.
    const Value *sources; // The job's table of them, or NULL.
} Scope;

// Without a scope, as when a job is checked, the axes' lengths are NaN, and every unknown name is
// taken for a source. Returns NULL after an error.
Expression *name_resolve(Formula *formula, const Scope *scope, FormulaToken name, Error *error);

typedef struct {
    const char *name;
    int argument_count;
    OpCode code; // For `clip`, that of its first half.
} Function;

// Refuses a name that is no function's, and then returns NULL.
const Function *function_find(const Formula *formula, FormulaToken name, Error *error);

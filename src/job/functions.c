#include "src/job/functions.h"

#include "core/hash.h"

#include <inttypes.h>
#include <string.h>

bool functions_refuse(const char *op, Error *error) {
    if (strcmp(op, "python") == 0)
        return error_refuse(error, "only Python can run a python step; give the same arguments to "
                                   "`python -m volproc`");
    return error_refuse(error, "only a program that has added this function with "
                               "volproc_add_step() can run it; run the job from that program");
}

// The arguments count as they are written, since 1, 1.0 and true may differ to a function.
static bool set_fingerprint(Value *step, const UserFunction *function, Arena *arena, Error *error) {
    uint64_t hash = hash_add(HASH_START, function->version, strlen(function->version) + 1);
    hash = hash_add(hash, function->args, strlen(function->args));
    Value *key = table_find_or_add(step, "fingerprint", step->origin, arena, error);
    if (!key)
        return false;
    key->kind = VALUE_TEXT;
    key->text = arena_printf(arena, error, "%016" PRIx64, hash);
    return key->text != NULL;
}

static bool step_bind(Value *step, const FunctionFinder *finder, Arena *arena, Error *error) {
    const Value *call = table_find(step, "call"), *args = table_find(step, "args");
    if (!call)
        return true;
    const char *op = table_text(step, "op", "");
    UserFunction *function = arena_new(arena, 1, sizeof *function, error);
    if (!function || !(function->args = args ? value_text(args, arena, error) : "{}"))
        return false;
    function->name = call->text;
    if (!(finder ? finder->find(finder->context, op, function, error)
                 : functions_refuse(op, error)))
        return value_locate(call, error);
    step->function = function;
    return set_fingerprint(step, function, arena, error);
}

static bool steps_bind(Value *steps, const FunctionFinder *finder, Arena *arena, Error *error) {
    for (int i = 0; i < list_count(steps); i++)
        if (!step_bind(&steps->items[i], finder, arena, error))
            return false;
    return true;
}

bool functions_bind(Value *root, const FunctionFinder *finder, Arena *arena, Error *error) {
    const Value *sources = table_find(root, "source");
    for (int i = 0; sources && i < sources->count; i++)
        if (!steps_bind(table_find(&sources->items[i], "steps"), finder, arena, error))
            return false;
    return steps_bind(table_find(root, "step"), finder, arena, error);
}

// Ties the steps that call a user's function to that function, which only the program that volproc
// runs in can supply. Whoever parses a job in order to run or plan it calls this, on the main
// thread.
#pragma once

#include "core/view.h"
#include "src/job/tree.h"

// One block that a function is to change in place.
typedef struct {
    View view;
    int rank; // The job's number of axes.
    bool on_device;
    int device;
    void *stream;
} FunctionBlock;

typedef struct UserFunction {
    bool (*run)(const struct UserFunction *function, const FunctionBlock *block, Error *error);
    const void *context;     // For `run`.
    const char *version;     // It changes whenever the function's results do.
    const char *name, *args; // The step's `call`, and its `args` as an inline table.
} UserFunction;

typedef struct {
    void *context;
    // Sets the first three members of the function, from its name. `op` is the step's.
    bool (*find)(void *context, const char *op, UserFunction *function, Error *error);
} FunctionFinder;

// Gives each such step of a checked job its function, and the key `fingerprint`, so that another
// function makes another job. With a NULL finder, such steps are refused.
bool functions_bind(Value *root, const FunctionFinder *finder, Arena *arena, Error *error);

// Says which program can run a step of this `op`, for one that cannot. Always false.
bool functions_refuse(const char *op, Error *error);

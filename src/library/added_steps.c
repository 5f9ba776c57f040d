#include "src/library/added_steps.h"

#include "src/library/arrays.h"

#include <string.h>

// The list starts with the newest, which hides any older step of the same name.
typedef struct AddedStep {
    struct AddedStep *older;
    const char *name;
    VolprocStep step;
} AddedStep;

static bool add_step(VolprocSession *session, const char *name, const VolprocStep *step,
                     Error *error) {
    if (!name || !step || !step->run)
        return error_refuse(error, "a step needs a name and a function to run; set both");
    Arena *arena = &session->arena;
    AddedStep *added = arena_new(arena, 1, sizeof *added, error);
    if (!added)
        return false;
    *added = (AddedStep){session->steps, arena_printf(arena, error, "%s", name), *step};
    added->step.version = arena_printf(arena, error, "%s", step->version ? step->version : "");
    if (!added->name || !added->step.version)
        return false;
    session->steps = added;
    return true;
}

// This may be called from `import_step`, within another call, so it leaves the rest of the session
// alone.
VolprocStatus volproc_add_step(VolprocSession *session, const char *name, const VolprocStep *step) {
    session->error = (Error){0};
    (void)add_step(session, name, step, &session->error);
    return (VolprocStatus)session->error.status;
}

static bool run_added_step(const UserFunction *function, const FunctionBlock *block, Error *error) {
    const VolprocStep *step = function->context;
    char message[VOLPROC_MESSAGE_SIZE] = "it gave no reason";
    VolprocBlock given = {.array = array_of_view(&block->view, block->rank),
                          .place = {block->on_device, block->device, block->stream},
                          .args = function->args,
                          .message = message};
    step->run(step->user, &given);
    return given.is_done || error_fail(error, "the step that calls '%.150s' failed: %.*s",
                                       function->name, (int)sizeof message - 1, message);
}

static bool import_step(const VolprocCallbacks *host, const char *name, Error *error) {
    char message[VOLPROC_MESSAGE_SIZE] = "";
    if (!host->import_step)
        return functions_refuse("python", error);
    return host->import_step(host->user, name, message) ||
           error_refuse(error, "%.*s", (int)sizeof message - 1, message);
}

static bool find_added_step(void *context, const char *op, UserFunction *function, Error *error) {
    const VolprocSession *session = context;
    if (strcmp(op, "python") == 0 && !import_step(&session->host, function->name, error))
        return false;
    const AddedStep *added = session->steps;
    while (added && strcmp(added->name, function->name) != 0)
        added = added->older;
    if (!added)
        return functions_refuse(op, error);
    function->run = run_added_step;
    function->context = &added->step;
    function->version = added->step.version;
    return true;
}

FunctionFinder added_steps_finder(VolprocSession *session) {
    return (FunctionFinder){session, find_added_step};
}

#include "src/process/saved_environment.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct SavedVariable {
    struct SavedVariable *next;
    const char *name, *value;
} SavedVariable;

bool environment_save(SavedEnvironment *saved, Error *error) {
    *saved = (SavedEnvironment){0};
    for (char **entry = environ; entry && *entry; entry++) {
        SavedVariable *variable = arena_new(&saved->arena, 1, sizeof *variable, error);
        char *text = variable ? arena_printf(&saved->arena, error, "%s", *entry) : NULL;
        if (!text) {
            arena_free(&saved->arena);
            return false;
        }
        const char *name = strsep(&text, "=");
        *variable = (SavedVariable){saved->first, name, text};
        if (*name && text) // Any other entry is no variable.
            saved->first = variable;
    }
    return true;
}

static bool has_variable(const SavedEnvironment *saved, const char *name) {
    const SavedVariable *variable = saved->first;
    while (variable && strcmp(variable->name, name) != 0)
        variable = variable->next;
    return variable != NULL;
}

bool environment_restore(SavedEnvironment *saved, Error *error) {
    SavedEnvironment now;
    bool ok = environment_save(&now, error);
    for (const SavedVariable *added = now.first; ok && added; added = added->next)
        ok = has_variable(saved, added->name) || unsetenv(added->name) == 0;
    for (const SavedVariable *old = saved->first; ok && old; old = old->next) {
        const char *value = getenv(old->name);
        ok = (value && strcmp(value, old->value) == 0) || setenv(old->name, old->value, 1) == 0;
    }
    arena_free(&now.arena);
    arena_free(&saved->arena);
    return ok || error_fail(error, "out of host memory while starting MPI");
}

// Puts the environment back as it was, after a library has had to be given variables or has set its
// own. No other thread may use the environment meanwhile.
#pragma once

#include "core/memory.h"

typedef struct {
    Arena arena;
    struct SavedVariable *first;
} SavedEnvironment;

bool environment_save(SavedEnvironment *saved, Error *error);

// It frees what was saved.
bool environment_restore(SavedEnvironment *saved, Error *error);

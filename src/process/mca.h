// Reads how the site and the user have configured Open MPI, through its "MCA" parameters, so that
// environment.c can leave their choices alone: a variable that it sets would override their files.
// MPI's own way to ask, MPI_T, loads every component, which is the very delay that the tuning
// avoids. This runs on the main thread before MPI starts, and nothing in it is collective.
#pragma once

#include "core/memory.h"

typedef struct McaSetting McaSetting;

typedef struct {
    // False if there may be settings that were not read, because the site's file was not found,
    // or because the user has named other files.
    bool is_complete;
    const McaSetting *first;
    Arena arena;
} McaSettings;

// Reads the site's files, the user's file and the environment.
void mca_read(McaSettings *settings);
void mca_free(McaSettings *settings);

// The value of a parameter, or NULL if it is not set.
const char *mca_value(const McaSettings *settings, const char *name);

// Whether any parameter whose name begins with `prefix` is set.
bool mca_has_prefix(const McaSettings *settings, const char *prefix);

// A framework such as `btl` is set to the components that it may use ("self,tcp"), or to those
// that it may not ("^tcp"). mca_lists() says whether it is set in the first way and names this
// component, or any if that is NULL. mca_allows() says whether the component may be used.
bool mca_lists(const McaSettings *settings, const char *framework, const char *component);
bool mca_allows(const McaSettings *settings, const char *framework, const char *component);

// Lists of names of files or datasets, and their natural order, in which slice_9 comes before
// slice_10. Joins and batches take their inputs in that order.
#pragma once

#include "core/memory.h"

BEGIN_C_LINKAGE

// Starts zeroed. The names live in the arena that they were added with, but the caller frees the
// array `name`.
typedef struct {
    const char **name;
    size_t count, capacity;
} Names;

// Adds a copy of `name`.
bool names_add(Names *names, const char *name, Arena *arena, Error *error);
void names_sort(Names *names);
// The same, but it also drops repeats.
void names_sort_distinct(Names *names);
// Whether a list that names_sort() has sorted holds `name`.
bool names_hold(const Names *sorted, const char *name);

// Like strcmp(), but runs of digits compare as numbers, however they are padded with zeros.
int names_compare(const char *a, const char *b);

END_C_LINKAGE

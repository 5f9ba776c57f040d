// Checked allocation. Each function returns NULL, with the error set, when memory runs out.
#pragma once

#include "core/error.h"

#include <stddef.h>

BEGIN_C_LINKAGE

// Zeroed memory for free().
void *memory_new(size_t count, size_t size, Error *error);

// Makes room for element `count` of a growing array, which is left as it was on failure.
void *memory_grow(void *array, size_t count, size_t *capacity, size_t size, Error *error);

// Many small allocations with one owner. Starts zeroed.
typedef struct {
    struct ArenaBlock *newest;
} Arena;

void *arena_new(Arena *arena, size_t count, size_t size, Error *error);
char *arena_printf(Arena *arena, Error *error, const char *format, ...) PRINTF_LIKE(3);
void arena_free(Arena *arena);

END_C_LINKAGE

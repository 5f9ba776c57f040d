// Allocation of host memory for everything but voxel buffers, on any thread. Each function returns
// NULL, with the error set, when memory runs out.
#pragma once

#include "core/error.h"

#include <stddef.h>

BEGIN_C_LINKAGE

// Returns `count` zeroed elements, to be released with free().
void *memory_new(size_t count, size_t size, Error *error);

// Makes room for one more element in an array that has `count`, and returns the array, which may
// have moved. After a failure the old array is still valid.
void *memory_grow(void *array, size_t count, size_t *capacity, size_t size, Error *error);

// Owns many small allocations, which arena_free() releases together. It starts zeroed, and serves
// one thread at a time.
typedef struct {
    struct ArenaBlock *newest;
} Arena;

// Returns `count` zeroed elements.
void *arena_new(Arena *arena, size_t count, size_t size, Error *error);
char *arena_printf(Arena *arena, Error *error, const char *format, ...) PRINTF_LIKE(3);
void arena_free(Arena *arena);

END_C_LINKAGE

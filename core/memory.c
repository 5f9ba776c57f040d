#include "core/memory.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

struct ArenaBlock {
    struct ArenaBlock *older;
    max_align_t data[];
};

static void *out_of_memory(size_t count, size_t size, Error *error) {
    error_set(error, STATUS_FAILED,
              "out of host memory while allocating %.0f bytes; lower run.host_memory, run fewer "
              "ranks on a node, or ask for more memory",
              (double)count * (double)size);
    return NULL;
}

void *memory_new(size_t count, size_t size, Error *error) {
    void *memory = calloc(count ? count : 1, size ? size : 1);
    return memory ? memory : out_of_memory(count, size, error);
}

void *memory_grow(void *array, size_t count, size_t *capacity, size_t size, Error *error) {
    if (count < *capacity)
        return array;
    size_t wanted = 2 * count + 8;
    void *grown = reallocarray(array, wanted, size);
    if (!grown)
        return out_of_memory(wanted, size, error);
    *capacity = wanted;
    return grown;
}

void *arena_new(Arena *arena, size_t count, size_t size, Error *error) {
    if (size && count > SIZE_MAX / 2 / size)
        return out_of_memory(count, size, error);
    struct ArenaBlock *block = memory_new(1, sizeof *block + count * size, error);
    if (!block)
        return NULL;
    block->older = arena->newest;
    arena->newest = block;
    return block->data;
}

char *arena_printf(Arena *arena, Error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = arena_new(arena, size, 1, error);
    if (!text)
        return NULL;
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

void arena_free(Arena *arena) {
    while (arena->newest) {
        struct ArenaBlock *block = arena->newest;
        arena->newest = block->older;
        free(block);
    }
}

// The mark that an HDF5 writer keeps in a file's superblock until it closes the file. HDF5 has no
// call that gives it, so we read it as the file format specification lays it out.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

// The first bytes of a superblock of version 2 or later.
typedef struct {
    char signature[8];
    uint8_t version, offset_size, length_size, flags;
} Superblock;

enum { OPEN_FOR_WRITING = 1, OPEN_FOR_SWMR_WRITING = 4 };

static inline bool superblock_has_signature(const Superblock *block) {
    return memcmp(block->signature, "\211HDF\r\n\032\n", sizeof block->signature) == 0;
}

// Like HDF5, we trust the flags only from version 3. Older libraries left them set in sound files.
static inline bool superblock_has_flag(const Superblock *block, int flags) {
    return superblock_has_signature(block) && block->version >= 3 && (block->flags & flags);
}

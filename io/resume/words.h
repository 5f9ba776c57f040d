// What the state, the journals and the notes are made of: little-endian 64-bit words.
#pragma once

#include "core/hash.h"

#include <endian.h>
#include <string.h>

// Of all the pieces together. Raise it whenever the meaning of any of them changes.
enum { PIECES_FORMAT = 1, WORD = 8 };

static inline uint64_t word_get(const void *words, size_t index) {
    uint64_t word;
    memcpy(&word, (const char *)words + index * WORD, WORD);
    return le64toh(word);
}

static inline void word_put(void *words, size_t index, uint64_t value) {
    uint64_t word = htole64(value);
    memcpy((char *)words + index * WORD, &word, WORD);
}

// For scratch arrays and notes. Another release may mean something else by the same number, so it
// does not recognise them and works them out again.
static inline uint64_t hash_release(uint64_t hash) {
    return hash_add(hash, VOLPROC_VERSION, sizeof VOLPROC_VERSION - 1);
}

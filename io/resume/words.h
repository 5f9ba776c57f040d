// The state, the journals and the notes are all made of little-endian 64-bit words, so that a run
// on any machine can continue them. Only the modules in this folder use these, from any thread.
#pragma once

#include "core/hash.h"

#include <endian.h>
#include <string.h>

// The version of the format of all pieces together. Raise it whenever the meaning of any changes.
enum { PIECES_FORMAT = 1 };

// The bytes of a word.
enum { WORD = 8 };

static inline uint64_t word_get(const void *words, size_t index) {
    uint64_t word;
    memcpy(&word, (const char *)words + index * WORD, WORD);
    return le64toh(word);
}

static inline void word_put(void *words, size_t index, uint64_t value) {
    uint64_t word = htole64(value);
    memcpy((char *)words + index * WORD, &word, WORD);
}

// Scratch arrays and notes are known only by their numbers, so their checksums include the release
// that gave those numbers their meanings. A release that changes a meaning must put its own version
// here. It then does not recognise what earlier ones stored, and computes that again.
static inline uint64_t hash_numbering(uint64_t hash) {
    static const char since[] = "0.1.0";
    return hash_add(hash, since, sizeof since - 1);
}

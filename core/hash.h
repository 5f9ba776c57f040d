// The 64-bit FNV-1a hash, for checksums and for the fingerprints of jobs and inputs. Partial
// outputs store its values, so it must not change. Begin with HASH_START, and add one piece at a
// time.
#pragma once

#include <endian.h>
#include <stddef.h>
#include <stdint.h>

#define HASH_START UINT64_C(0xcbf29ce484222325)

static inline uint64_t hash_add(uint64_t hash, const void *data, size_t size) {
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const unsigned char *)data)[i]) * UINT64_C(0x100000001b3);
    return hash;
}

// Adds a number in such a way that machines of either byte order get the same hash.
static inline uint64_t hash_word(uint64_t hash, uint64_t value) {
    uint64_t word = htole64(value);
    return hash_add(hash, &word, sizeof word);
}

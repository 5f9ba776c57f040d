// Random numbers from the kernel, for names and marks that no other run may share. Any thread may
// call this.
#pragma once

#include "core/error.h"

#include <errno.h>
#include <stdint.h>
#include <string.h>
#include <sys/random.h>

static inline bool random_word(uint64_t *word, Error *error) {
    return getrandom(word, sizeof *word, 0) == sizeof *word ||
           error_fail(error, "cannot draw a random number: %s", strerror(errno));
}

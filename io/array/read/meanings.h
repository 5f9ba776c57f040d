// The attributes that say what an array's values or axes mean, such as `units`. A join has those of
// its first member, so join.c compares the others' with them. A format lists them as it probes a
// member, on the main thread.
#pragma once

#include "core/memory.h"

#include <stdint.h>

typedef struct Meaning {
    const char *name;
    uint64_t hash; // Of its contents.
    const struct Meaning *next;
} Meaning;

bool attribute_gives_meaning(const char *name);

// Puts an entry, with a copy of its name, at the head of a list.
bool meanings_add(const Meaning **list, const char *name, uint64_t hash, Arena *arena,
                  Error *error);

// The name of an entry that the two lists do not share, and that is not yet in `reported`, to which
// it is then added. NULL once there is none left, and after a failure.
const char *meanings_next_difference(const Meaning *a, const Meaning *b, const Meaning **reported,
                                     Arena *arena, Error *error);

// A note is a few numbered bytes beside a partial output that a later run of the same job finds
// again, such as the counts of a finished pass. It is stored with a checksum that ties it to the
// partial output and to this release, so a torn or foreign note is simply not found.
//
// The writer calls these on the main thread. All are collective, and only rank 0 touches the files.
#pragma once

#include "io/resume/claim.h"
#include "parallel/ranks.h"

// Saves rank 0's bytes. They replace an older note of that number whole, or not at all.
bool note_save(Claim *claim, const Ranks *ranks, int number, const void *note, size_t size,
               Error *error);

// A note that is absent has a size of 0.
bool note_size(const Claim *claim, const Ranks *ranks, int number, size_t *size, Error *error);

// Fills `note` on all ranks if there is an intact one of just this size.
bool note_load(const Claim *claim, const Ranks *ranks, int number, void *note, size_t size,
               bool *found, Error *error);

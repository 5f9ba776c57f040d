// How Lustre spreads a file over its storage targets. Rank 0 asks as it prepares a file, to align
// the voxels and to warn of a layout that would make the run slow. Any thread may call these.
#pragma once

#include "core/warnings.h"

#include <stdint.h>

// Both are 0 where they are not known, as on any other file system.
typedef struct {
    int count;     // Of targets. A request for all of them shows as a large number.
    int64_t bytes; // That go to one target before the next takes its turn.
} Stripes;

// The stripes of a file that will grow to `file_bytes`. Where its layout changes along the file,
// they are those of the widest part that it reaches.
Stripes stripes_of(const char *path, int64_t file_bytes);

// Warns if a large file lies on one target, whose speed and size then limit the run.
void stripes_warn_if_single(const char *path, int64_t file_bytes, Warnings *warnings);

// What the offset of so many bytes of voxels should be a multiple of. They start on a stripe, or
// else on a page, unless they are so few that this would waste much of the file.
int64_t stripes_alignment(int64_t stripe_bytes, int64_t voxel_bytes);

// Refuses a run whose files would get in each other's way, before any output is begun. survey.c
// calls it last, on the main thread. It looks at the outputs of all shards, so all shards agree.
//
// This is the only check of one name against another. src/execute/preflight.h asks something else,
// for each output as its turn comes: whether an open input is that very file, even through a hard
// link. Unlike these guards, it also sees inputs that did not exist when the run began.
#pragma once

#include "src/batch/file_use.h"

// Refuses a file that would be written twice, one that would be written over, around or inside an
// input, and one that would be read by a shard that does not wait for it.
bool guards_check(const FileUse *file_use, const Request *request, Error *error);

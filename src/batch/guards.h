// Refuses a run whose files would get in each other's way, before any output is begun. survey.c
// calls it last, on the main thread. It looks at the outputs of all shards, so all shards agree.
//
// This is the only check of one name against another. src/execute/preflight.h asks something else,
// for each output as its turn comes: whether an open input is that very file, through a hard link,
// an external link or a virtual dataset. That cannot be asked here, since the inputs of later jobs
// do not exist yet, and since one rank would have to open every input of a batch before any work.
#pragma once

#include "src/batch/file_use.h"

// Refuses a file that would be written twice, one that would be written over an input or operand,
// and one that would be read by a shard that does not wait for it.
bool guards_check(const FileUse *file_use, const Request *request, Error *error);

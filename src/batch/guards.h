// Refuses a run whose outputs would get in each other's way, before any of them is begun.
// file_use_make() calls it last. It looks at the products of all shards, so all shards agree.
#pragma once

#include "src/batch/file_use.h"

// Refuses a file that would be written twice, one that would be written over an input or operand,
// and one that would be read by a shard that does not wait for it.
bool guards_check(const FileUse *file_use, const Request *request, Error *error);

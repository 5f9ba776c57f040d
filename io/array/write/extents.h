// Lets ranks on several nodes put chunks straight into one file, on Lustre or GPFS. Each rank
// claims *extents*, which are ranges of the file that it alone then fills.
//
// Claims are made through a small log beside the output, and not through MPI, so that any thread
// can make one at once. A rank appends the size that it wants. The file system puts appends from
// all nodes in one order, so the rank finds its offset by adding up the claims before its own.
// The log serves one run only, since the journals say where the chunks went.
#pragma once

#include "core/error.h"

#include <stdint.h>

typedef struct Extents Extents;

// For rank 0, before any rank opens the log. Extents begin where `data_path` now ends.
bool extents_create_log(const char *log_path, const char *data_path, int64_t data_bytes,
                        Error *error);

// `expected_chunks` is about how many chunks this rank will place. It only guides the sizes.
Extents *extents_open(const char *log_path, int64_t expected_chunks, Error *error);

// From any thread. Gives the offset of `bytes` that no other rank or thread will write to.
bool extents_take(Extents *extents, int64_t bytes, int64_t chunks, int64_t *offset, Error *error);

// Accepts NULL.
void extents_close(Extents *extents);

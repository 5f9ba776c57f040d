// Finds which of the files that a run reads it also writes. That covers the files that jobs name,
// those within folders, and those that an input merely refers to, as a virtual dataset does.
// survey.c calls it on the main thread, once all reads and writes are listed.
#pragma once

#include "io/array/read_context.h"
#include "src/batch/file_use.h"

// Fills in the overlaps of every read. It opens an input only if a file behind it could matter.
bool overlaps_find(FileUse *file_use, ReadContext *reading, Error *error);

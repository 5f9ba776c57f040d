// Reads back which job made an output. A batch asks when it must tell its own finished work from
// another file of the same name. It is for the main thread, and is not collective.
#pragma once

#include "core/memory.h"

// The job's text, in the arena. NULL if the file is not an output that holds this dataset, and
// also after a failure to read it, which sets the error.
const char *provenance_read_job(const char *file, const char *dataset, Arena *arena, Error *error);

// Finds out from a job's [output] table which format it asks for, and which file or folder is then
// the output. job.c and the code that builds a graph call these. They are pure, and for any thread.
#pragma once

#include "src/job/settings.h"
#include "src/job/tree.h"

// The format that output.format names, or else the one that output.file calls for.
OutputFormat output_name_format(const Value *output);

// Sets the format, the file and the slices' name in `settings`, once placeholders have been filled.
bool output_name_read(const Value *output, Arena *arena, OutputSettings *settings, Error *error);

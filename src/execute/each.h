// Lists the datasets of a job with input.each. inputs.c calls this on the main thread, and it is
// not collective.
#pragma once

#include "core/names.h"
#include "io/array/read_context.h"
#include "src/job/job.h"

// Adds their full names, in the order of the job's list and with a pattern's matches in natural
// order. None comes twice. A pattern passes over what output.copy and output.follow name.
bool each_list_datasets(ReadContext *reading, const Job *job, Names *datasets, Arena *arena,
                        Error *error);

// The path that a dataset has in the output. It is part of `dataset`, or a constant.
const char *each_output_path(const Job *job, const char *dataset);

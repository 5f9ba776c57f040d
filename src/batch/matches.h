// Matches a job's patterns against the folders as they will be when the job runs: the files that
// are there, and those that the run is yet to write. survey.c calls it on the main thread while it
// goes through the jobs in order, so `file_use` holds the writes of the jobs so far.
#pragma once

#include "src/batch/file_use.h"

// Adds the files that a join will read. There may be none, which the reader refuses in its turn.
bool matches_for_join(const FileUse *file_use, const char *pattern, Names *files, Arena *arena,
                      Error *error);

// The inputs that each give the job an output, in the order of a batch's list, with each pattern's
// matches in natural order; or else input.file alone. Refuses a pattern with no match.
bool matches_for_job(const FileUse *file_use, const Job *job, Names *inputs, Arena *arena,
                     Error *error);

// Works out which files a run will read and write, before any work, from the job files and the
// names in their folders. It reads no voxels. Rank 0 of a run and `volproc plan` call it, on
// the main thread, and it is not collective.
#pragma once

#include "io/array/read_context.h"
#include "src/batch/file_use.h"

// Fills `file_use`, which starts zeroed and must be freed after a failure too. `jobs` has one job
// for each of the request's job files, and must outlive it. Refuses a batch whose pattern matches
// nothing, and whatever guards.h refuses.
bool survey_files(Job *const *jobs, const Request *request, ReadContext *reading, FileUse *file_use,
                  Error *error);

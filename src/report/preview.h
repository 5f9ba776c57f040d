// Draws a picture of a finished output, so that a user can see at a glance whether the job did what
// was meant. The rank that leads the output calls it on its main thread, and the workers read.
#pragma once

#include "core/error.h"
#include "core/workers.h"
#include "io/array/reader.h"

// Refuses, before any work, a path that preview_write() could not write.
bool preview_check_path(const char *png, Error *error);

// Writes a PNG of the three central slices of a finished dataset.
bool preview_write(ReadContext *reading, const ReadRequest *request, const char *png,
                   const Workers *workers, Error *error);

#pragma once

#include "core/error.h"
#include "io/workers.h"

// Writes a PNG of the three central slices of a finished dataset.
bool preview_write(const char *file, const char *dataset, const char *png, const Workers *workers,
                   Error *error);

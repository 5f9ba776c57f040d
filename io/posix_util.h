// Whole transfers, whatever their size and however often they are interrupted or cut short.
// Any thread may call them. `path` is for the message.
#pragma once

#include "core/error.h"

#include <stdint.h>

// Fails if the file ends first.
bool posix_read(int file, void *data, int64_t bytes, int64_t offset, const char *path,
                Error *error);

bool posix_write(int file, const void *data, int64_t bytes, int64_t offset, const char *path,
                 Error *error);

// Always false. Says that `path` cannot be written for the errno `code`, with the remedy.
bool posix_fail_write(const char *path, int code, Error *error);

// Whether an errno says only that a name leads to no file that may be used.
bool posix_leads_nowhere(int code);

// Always false. Straight after a failed stat(), it sets the error unless the name leads nowhere.
bool posix_doubt(const char *path, Error *error);

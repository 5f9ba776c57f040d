// File calls that readers and writers share. A transfer is whole, whatever its size and however
// often it is interrupted or cut short, and its `path` is for the message. Any thread may call
// these.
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

// Call this before looking for a file that another node may have made, replaced or changed. An NFS
// client otherwise answers from its cache for up to a minute, even that the file does not exist.
void posix_refresh_name(const char *path);

// Whether an errno says only that a name leads to no file that may be used.
bool posix_leads_nowhere(int code);

// Always false. Straight after a failed stat(), it sets the error unless the name leads nowhere.
bool posix_doubt(const char *path, Error *error);

// What the errno of a failed call on a file means, and how to tell the user. Any code that calls
// the system on a file uses these, from any thread.
#pragma once

#include "core/error.h"

// Says that `path` cannot be written because of the errno `code`, and gives the remedy. Always
// false.
bool file_error_write(const char *path, int code, Error *error);

// Call this straight after a failed stat(). It sets the error unless the file is merely absent.
// Always false.
bool file_error_stat(const char *path, Error *error);

// Whether an errno says only that a name leads to no file that this user may use.
bool file_error_is_absent(int code);

// Whether the errno of a lock call says that the file system has no locks.
bool file_error_is_no_locks(int code);

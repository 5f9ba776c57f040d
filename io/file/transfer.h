// Moves bytes between memory and an open file. A transfer is always whole, whatever its size and
// however often the system interrupts it or cuts it short. Readers, writers and journals call
// these, from any thread. `path` is only for the message.
#pragma once

#include "core/error.h"

#include <stddef.h>
#include <stdint.h>

// Fails if the file ends first.
bool transfer_read(int file, void *data, int64_t bytes, int64_t offset, const char *path,
                   Error *error);

bool transfer_write(int file, const void *data, int64_t bytes, int64_t offset, const char *path,
                    Error *error);

// Reads all of a file into memory, which the caller frees.
void *transfer_load(int file, const char *path, size_t *size, Error *error);

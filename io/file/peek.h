// Looks at a few bytes of a file, to tell its format. Any thread may call this.
#pragma once

#include <stddef.h>
#include <stdint.h>

// Gives the number of bytes read. That is 0 past the end, and for anything but a regular file that
// can be read: whoever goes on to open it says what is wrong.
size_t file_peek(const char *path, int64_t offset, void *bytes, size_t size);

// Looks at a few bytes of a file, to tell its format. Any thread may call this.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// What all formats are shown of an input, so that it is opened only once for all of them.
typedef struct FileHead {
    const char *path;
    bool is_folder;
    size_t size; // Of the bytes that were read. The rest are zero.
    uint8_t bytes[1024];
} FileHead;

FileHead file_head(const char *path);

// Gives the number of bytes read. That is 0 past the end, and for anything but a regular file that
// can be read: whoever goes on to open it says what is wrong.
size_t file_peek(const char *path, int64_t offset, void *bytes, size_t size);

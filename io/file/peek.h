// Looks at a few bytes of a file, to tell its format. Any thread may call this.
#pragma once

#include "core/error.h"

#include <stddef.h>
#include <stdint.h>

// What all formats are shown of an input, so that it is opened only once for all of them.
typedef struct FileHead {
    const char *path;
    bool is_folder;
    size_t size; // Of the bytes that were read. The rest are zero.
    uint8_t bytes[1024];
} FileHead;

// The head is empty for anything but a regular file that this user may read: whoever goes on to
// open it says what is wrong. Only a fault of the system fails, lest it pass for another format.
bool file_head_read(const char *path, FileHead *head, Error *error);

// Reads further into a file whose head is not empty. Gives the number of bytes read, which is 0
// past the end and after a failure.
size_t file_peek(const char *path, int64_t offset, void *bytes, size_t size, Error *error);

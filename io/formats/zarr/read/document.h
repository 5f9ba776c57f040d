// Reads the JSON documents of a Zarr store, on the main thread. Python writes a few things that
// Jansson refuses: a bare NaN or Infinity, and integers beyond int64. Those arrive here as strings.
#pragma once

#include "core/error.h"
#include "core/text.h"

#include <jansson.h>

// Jansson itself refuses a document that is nested more than 2,048 deep.
enum { MOST_DOCUMENT_BYTES = 64 << 20 };

// Lets a lack of memory be told from bad text. It replaces Jansson's allocator for the whole
// process, so it is only for a process that is volproc's own.
void document_watch_allocations(void);

// Both give a JSON object, which the caller releases. `path` is for messages.
json_t *document_parse(const char *text, size_t size, const char *path, Error *error);
json_t *document_load(const char *path, Error *error);

// A member that is a string. It is empty if there is no such member.
const char *document_text(const json_t *object, const char *key);

// Whether a member is left out or null, which in Zarr mostly mean the same.
static inline bool document_lacks(const json_t *member) {
    return !member || json_is_null(member);
}

// The start of a value as JSON, for a message.
Text document_quote(const json_t *value);

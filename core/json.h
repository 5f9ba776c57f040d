// Small helpers over Jansson, for all that volproc writes as JSON. Each returns NULL when memory
// runs out, and accepts a NULL from another, as json_pack() does, so only the finished document
// needs checking. They are for the main thread.
#pragma once

#include "core/used_range.h"

#include <jansson.h>
#include <stdbool.h>

bool text_is_utf8(const char *text);

// File names are bytes, and JSON is Unicode: a name that is not UTF-8 has its high bytes as \xNN.
json_t *text_json(const char *text);

// Takes over `json`, and gives its text, to be released with free(). json_dumps() would allocate
// with whatever functions the host has given to Jansson.
char *json_text(json_t *json, size_t flags);

// Both take over `value`, and free the container if they fail.
json_t *array_with(json_t *array, json_t *value);
json_t *object_with(json_t *object, const char *key, json_t *value);

// Appends each range as [low, high], or as null if it is not known.
json_t *array_with_ranges(json_t *array, const UsedRange *ranges);

// The keys with which a job states what a file does not say, or says wrongly: `dtype`, `shape` and
// `offset` for its bits, and `axes`, `voxel_size` and `unit` for its axes. The schema checks them
// here, and the code that builds a graph reads them. These functions are pure, and for any thread.
#pragma once

#include "core/dataset.h"
#include "core/warnings.h"
#include "src/job/keys.h"

// For the lists of keys of [input] and a source. [output] takes only the second.
// clang-format off
#define STATED_LAYOUT_KEYS                                                                         \
    {"dtype", .type = KEY_TEXT, .example = "\"uint16\""},                                          \
    {"shape", KEY_LENGTH(1), LIST_OF(1, AXES), .example = "[100, 512, 512]"},                      \
    {"offset", KEY_LENGTH(0), .example = "512"}
#define STATED_AXES_KEYS                                                                           \
    {"axes", .type = KEY_TEXT, ONE_OR_UP_TO(AXES), .example = "\"tczyx\""},                        \
    {"voxel_size", .type = KEY_NUMBER, ONE_OR_UP_TO(AXES), .example = "[2, 0.5, 0.5]"},            \
    {"unit", .type = KEY_TEXT, .example = "\"nanometer\""}
// clang-format on

// These two check what keys_check() cannot, and come after it.
bool stated_layout_check(const Value *table, Error *error);
bool stated_axes_check(const Value *table, Error *error);

// Replaces the parts of `layout` that a checked table states.
void stated_layout_read(const Value *table, StatedLayout *layout);

bool stated_axes_exist(const Value *table);

// Replaces the parts of `axes` that a checked table states. It refuses names or sizes whose number
// does not suit the shape.
bool stated_axes_apply(const Value *table, const Shape *shape, Axes *axes, Warnings *warnings,
                       Error *error);

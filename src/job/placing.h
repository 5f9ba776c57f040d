// The keys that place a mosaic's tiles, which [input] and sources share: `positions` and `blend`.
// These functions are pure, and for any thread.
#pragma once

#include "core/dataset.h"
#include "src/job/keys.h"

extern const char *const blend_names[];

#define PLACING_KEYS                                                                               \
    {"positions", .type = KEY_NUMBER, .form = FORM_ROWS_OR_FILE,                                   \
     .fewest = 2, .longest = 3,       .example = "[[0, 0], [0, 460.5]] or \"positions.csv\""},     \
    {                                                                                              \
        "blend", .type = KEY_CHOICE, .choices = blend_names, .example = "\"max\""                  \
    }

// For a table whose keys have each been checked.
bool placing_check(const Value *table, Error *error);

// For a table that reads a mosaic, whether by its own `join` or by the input's. A list of positions
// is copied to the arena.
bool placing_read(const Value *root, const Value *table, Arena *arena, Placing *placing,
                  Error *error);

bool placings_match(const Placing *a, const Placing *b);

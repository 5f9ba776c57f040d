// Checks a table against a description of its keys, and explains what is wrong from that
// description alone. After the check, reading the table cannot fail. Both the job's own tables and
// each kind of step describe their keys this way.
#pragma once

#include "core/box.h"
#include "src/job/limits.h"
#include "src/job/tree.h"

typedef enum {
    KEY_TEXT,
    KEY_CHOICE, // One of `choices`, in any letter case.
    KEY_BOOL,
    KEY_INTEGER, // From `least` to `most`.
    KEY_NUMBER,  // Finite.
    KEY_VOXEL,   // Any number; true or false; or digits in quotes, as TOML stops short of uint64.
    KEY_SIZE,
    KEY_TABLE,
} KeyType;

typedef enum { FORM_ONE, FORM_LIST, FORM_ONE_OR_LIST, FORM_ROWS, FORM_ROWS_OR_FILE } KeyForm;

// Arrays of these end with one that has no name.
typedef struct {
    const char *name;
    KeyType type;
    KeyForm form;
    int fewest, longest; // Of a list, or of each row. A `longest` of 0 sets no limit.
    int64_t least, most;
    const char *const *choices; // Ends with NULL.
    bool required;
    const char *example; // Of a value, for messages.
} Key;

#define KEY_AXIS .type = KEY_INTEGER, .least = -AXES, .most = AXES - 1
#define KEY_INDEX .type = KEY_INTEGER, .least = -MAX_VOXELS, .most = MAX_VOXELS
#define KEY_LENGTH(shortest) .type = KEY_INTEGER, .least = (shortest), .most = MAX_VOXELS
#define LIST_OF(low, high) .form = FORM_LIST, .fewest = (low), .longest = (high)
#define ONE_OR_UP_TO(high) .form = FORM_ONE_OR_LIST, .fewest = 1, .longest = (high)

// Refuses a step whose table is wrong. The kinds of step are defined in a higher layer, so whoever
// parses a job hands in this function: it is step_check(), from src/steps/step.h.
typedef bool StepCheck(Value *step, Error *error);

// `title` names the table in messages, such as "[output]". `more_keys` may be NULL.
bool keys_check(Value *table, const char *title, const Key *keys, const Key *more_keys,
                Error *error);
bool key_check(Value *value, const Key *key, Error *error);

// Refuses a table that has both keys.
bool keys_check_apart(const Value *table, const char *key, const char *other, Error *error);

// Refuses a table that has `key` without `needed`.
bool keys_check_together(const Value *table, const char *key, const char *needed, Error *error);

// Refuses a table unless it has exactly one of three keys.
bool keys_check_one_of(const Value *table, const char *const keys[3], Error *error);

// Such as "512MiB", "1.5 GB" or "8G".
bool size_parse(const char *text, int64_t *bytes);

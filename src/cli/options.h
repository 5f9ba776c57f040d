// Parses a command's options from a table that also gives its help text. Every command uses it,
// once, on the main thread.
#pragma once

#include "core/box.h"
#include "core/error.h"

#include <stdint.h>

// The values of a repeated option.
enum { MAX_REPEATS = 1024 };
typedef struct {
    const char *value[MAX_REPEATS];
    int count;
} Repeats;

// Exactly one of `flag`, `text` and `repeats` is set, and says where the value goes.
typedef struct {
    const char *name;        // Without its dashes.
    const char *placeholder; // For the help, such as "FILE"; NULL for a flag.
    const char *help;
    bool *flag;
    const char **text;
    Repeats *repeats;
} Option;

typedef struct {
    const char *usage; // What the help says before the options.
    const Option *options;
    int option_count;
} Syntax;

typedef struct {
    char **word; // The arguments that are not options.
    int count;
    bool wants_help;
} Arguments;

bool options_parse(const Syntax *syntax, int argc, char **argv, Arguments *arguments, Error *error);

// Prints the help and returns the exit status.
int options_print_help(const Syntax *syntax);

// Refuses text that is not a whole number from `least` to `most`. `name` is the option's.
bool option_integer(const char *name, const char *text, int64_t least, int64_t most, int64_t *value,
                    Error *error);

// Refuses text that is not three positive lengths, Z,Y,X.
bool option_shape(const char *name, const char *text, Shape *shape, Error *error);

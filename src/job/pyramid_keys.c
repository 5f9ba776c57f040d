#include "src/job/pyramid_keys.h"

#include "src/job/keys.h"

// No volume can be halved more often.
enum { MAX_LEVELS = 64 };

static const char *const method_names[] = {[PYRAMID_MEAN] = "mean",
                                           [PYRAMID_MIN] = "min",
                                           [PYRAMID_MAX] = "max",
                                           [PYRAMID_MODE] = "mode",
                                           NULL};

static const Key pyramid_keys[] = {
    {"levels", .type = KEY_INTEGER, .least = 1, .most = MAX_LEVELS, .example = "4"},
    {"factor", KEY_LENGTH(1), ONE_OR_UP_TO(AXES), .example = "[1, 2, 2]"},
    {"method", .type = KEY_CHOICE, .choices = method_names, .example = "\"mode\""},
    {0},
};

bool pyramid_keys_check(Value *pyramid, Error *error) {
    return !pyramid || keys_check(pyramid, "output.pyramid", pyramid_keys, NULL, error);
}

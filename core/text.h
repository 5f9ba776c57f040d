// Short texts for messages. They are returned by value, so nothing has to be freed:
//     error_fail(error, "cannot hold %s", size_text(bytes).text)
#pragma once

#include "core/portable.h"

#include <stdint.h>

BEGIN_C_LINKAGE

typedef struct {
    char text[160];
} Text;

// Such as "1.5 GiB".
Text size_text(int64_t bytes);

// The ending of a noun after `count`, as in "%d file%s".
static inline const char *plural(int64_t count) {
    return count == 1 ? "" : "s";
}

END_C_LINKAGE

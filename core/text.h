// Short texts returned by value, for use inside a message: printf("%s", size_text(n).text).
#pragma once

#include "core/portable.h"

#include <stdint.h>

BEGIN_C_LINKAGE

typedef struct {
    char text[160];
} Text;

// Such as "1.5 GiB".
Text size_text(int64_t bytes);

static inline const char *plural(int64_t count) {
    return count == 1 ? "" : "s";
}

END_C_LINKAGE

#include "core/dtype.h"

#include <strings.h>

const char *dtype_name(DType type) {
    static const char *const names[DTYPE_COUNT] = {DTYPE_NAMES};
    return names[type];
}

bool dtype_parse(const char *name, DType *type) {
    for (int candidate = 0; candidate < DTYPE_COUNT; candidate++) {
        if (strcasecmp(name, dtype_name((DType)candidate)) == 0) {
            *type = (DType)candidate;
            return true;
        }
    }
    return false;
}

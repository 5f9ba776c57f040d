#pragma once

#include "io/array/read_context.h"

struct ReadContext {
    FormatFinder find_format;
    bool heeds_locks;
};

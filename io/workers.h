// What readers and writers borrow from the run. It outlives them.
#pragma once

#include "core/pool.h"
#include "core/staging.h"

typedef struct {
    Pool *pool;
    Staging *staging;
} Workers;

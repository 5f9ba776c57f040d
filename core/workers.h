// The threads and the staging memory that readers and writers borrow from the run, which outlives
// them. Any thread may use both.
#pragma once

#include "core/pool.h"
#include "core/staging.h"

typedef struct {
    Pool *pool;
    Staging *staging;
} Workers;

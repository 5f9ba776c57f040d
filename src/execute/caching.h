// Decides which files of a pass may bypass the page cache. The cache costs the cores much work for
// each byte, and repays it only if that byte is read again while it is still there. The plan says
// what will be. io/array then adds its own conditions, such as the file system and the length of
// runs. src/execute/passes.c calls this on the main thread, and nothing is collective.
#pragma once

#include "src/plan/plan.h"

typedef struct {
    const Plan *plan;
    bool fills_cache; // The user wants every file to go through the cache.
    // Whether something may read these once the plan has run, as a preview or a later job does.
    bool input_is_reread, operands_are_reread, output_is_reread;
} Caching;

// Whether the node of one of the pass's leaves is better read past the cache.
bool caching_bypasses_read(const Caching *caching, const Pass *pass, int node);

// The same for writing the pass's result.
bool caching_bypasses_write(const Caching *caching, const Pass *pass);
bool caching_bypasses_by_product(const Caching *caching, const Pass *pass);

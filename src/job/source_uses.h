// Checks how a job's steps use its sources. A source is a named dataset with steps of its own, and
// its result is an operand of other steps. schema_check() calls this.
#pragma once

#include "src/job/tree.h"

// Refuses a use of a source that does not exist, a cycle of sources, and too many steps in all.
bool source_uses_check(const Value *root, Error *error);

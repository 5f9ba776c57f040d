#pragma once

#include "src/job/tree.h"

// Refuses a use of a source that does not exist, a cycle of sources, and too many steps in all.
bool sources_check_uses(const Value *root, Error *error);

// Checks a job's tables, such as [input] and [output], against the keys that each may hold.
// job_parse() calls this once, so that all later code can read the tree without checking it.
#pragma once

#include "src/job/keys.h"

// Refuses everything that is wrong with a job whatever its inputs are.
bool schema_check(Value *root, StepCheck *step_check, Error *error);

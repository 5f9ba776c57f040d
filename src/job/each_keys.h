// Checks the keys that go with input.each. The schema calls this once each table has been checked
// by itself. It is pure, and for any thread.
#pragma once

#include "src/job/tree.h"

bool each_keys_check(const Value *root, Error *error);

// The keys of output.pyramid. The schema checks them, and src/steps/pyramid.c reads them.
#pragma once

#include "src/job/tree.h"

// The values of `method`.
typedef enum { PYRAMID_MEAN, PYRAMID_MIN, PYRAMID_MAX, PYRAMID_MODE } PyramidMethod;

// Accepts NULL.
bool pyramid_keys_check(Value *pyramid, Error *error);

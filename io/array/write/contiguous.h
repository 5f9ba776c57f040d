// Stores blocks of a contiguous array on the pool.
#pragma once

#include "core/view.h"
#include "io/array/write/array.h"

bool plain_start(const Array *array, const View *block, TaskGroup *group, Error *error);

// Settles the output's chunks and compression, from its table in the job, its format and the
// result's shape. graph_build() calls this.
#pragma once

#include "core/axes.h"
#include "core/dataset.h"
#include "core/warnings.h"
#include "src/job/tree.h"

// From a checked [output] table.
bool storage_choose(const Value *output, const Shape *shape, const Axes *axes, DType type,
                    Storage *storage, Warnings *warnings, Error *error);

// Refuses a result, or a key of [output], that the output's format cannot hold. storage_choose()
// calls this. What a format can hold is in its traits (core/output_format.h).
#pragma once

#include "core/output_format.h"
#include "core/warnings.h"
#include "src/job/tree.h"

// From a checked [output] table. It also warns of a name that promises another format.
bool format_fit_check(const Value *output, OutputFormat format, const Shape *shape, DType type,
                      Warnings *warnings, Error *error);

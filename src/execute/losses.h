// Tells the user of voxels that did not survive conversion to the output's type, and how to keep
// them. output.c calls this on the first rank's main thread, once the output is finished.
#pragma once

#include "core/dataset.h"
#include "core/warnings.h"
#include "src/job/job.h"

// Adds no warning if nothing was lost.
void losses_warn(const Losses *losses, DType type, const OutputSettings *settings,
                 Warnings *warnings);

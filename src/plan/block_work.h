// Says how much work a block is, so that ranks can be given equal shares. Only a mosaic makes one
// block more work than another: its tiles overlap in some, and leave others empty.
#pragma once

#include "src/plan/pass.h"

bool pass_reads_mosaic(const Pass *pass);

// The work for each voxel of a block. Only its ratio to that of the pass's other blocks matters.
double block_work_a_voxel(const Pass *pass, int64_t block);

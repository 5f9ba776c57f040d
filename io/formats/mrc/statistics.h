// Finds the least, greatest and mean value of an MRC output, and their deviation, by reading the
// finished file back on every worker of every rank. The writer calls this on the main thread.
//
// Sums made while the blocks are written would depend on how the volume was cut, and would be lost
// with a stopped run. Here the order of additions follows from the number of voxels alone.
#pragma once

#include "io/array/format_writing.h"
#include "io/formats/mrc/header.h"

// Collective. All ranks get the same result.
bool mrc_statistics_find(const ArrayFile *file, MrcStatistics *statistics, Error *error);

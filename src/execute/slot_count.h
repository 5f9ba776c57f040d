// The part of a slot's work (slot.h) that has the device count a block for a percentile search. The
// counts then come back to the block's host buffer in place of its voxels.
//
// The pipeline calls these functions on the main thread. None is collective.
#pragma once

#include "src/execute/slot.h"

// Follows slot_compute(). If that has left a block on the device, this queues its counting.
bool slot_count(const Slot *slot, const PassRun *run, Error *error);

// Follows the counting, in place of slot_store(). The slot is then SLOT_STORING.
bool slot_store_counts(Slot *slot, const PassRun *run, Error *error);

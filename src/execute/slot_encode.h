// The part of a slot's work (slot.h) that has the device encode a finished block, straight into the
// slot's pinned memory and in place of the download. The workers may then check its size
// (size_guard.h). A block that is too large is still on the device, and is downloaded after all.
//
// The slot and the pipeline call these functions on the main thread. None is collective.
#pragma once

#include "src/execute/slot.h"

// The guard for the output's pass on one of `ranks` ranks. `file` is for messages.
SizeGuard output_size_guard(const Graph *graph, const char *file, int ranks);

// Follows slot_compute(). If that has left a block on the device, this queues its encoding and sets
// `is_encoded`.
bool slot_encode(Slot *slot, const PassRun *run, Error *error);

// Follows the encoding. The slot is then SLOT_CHECKING, though most blocks have nothing to wait
// for.
bool slot_check_size(Slot *slot, const PassRun *run, Error *error);

// Follows the check. The slot is then SLOT_STORING, or else SLOT_COMPUTING again for the download.
bool slot_store_encoded(Slot *slot, const PassRun *run, Error *error);

// Follows the storing of any block. One that the cores had to encode again informs the guard.
void slot_note_size(const Slot *slot, const PassRun *run);

// The part of a slot's work (slot.h) that has the device decode its leaves. The workers fetch a
// leaf's stored chunks into its host buffer, and the slot's queue decodes them into its buffer on
// the back end. The slot then waits for the verdict before it computes anything. A leaf with a
// declined chunk is read again by the cores, which either give its voxels or say what is corrupt.
//
// The pipeline calls these functions on the main thread. None is collective.
#pragma once

#include "src/execute/slot.h"

// Whether the slot holds, or is fetching, stored chunks that the device has yet to decode.
bool slot_has_stored_chunks(const Slot *slot, const PassRun *run);

// Queues their decoding, once they have been fetched. The slot is then SLOT_DECODING.
bool slot_decode(Slot *slot, const PassRun *run, Error *error);

// Follows the decoding. The slot is then SLOT_READING again, with those leaves that were declined.
// As a rule there are none, and so the next slot_poll() finds that over.
bool slot_read_declined(Slot *slot, const PassRun *run, Error *error);

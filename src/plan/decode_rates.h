// What the planner knows of the decoders before it has a block shape: how fast each is, and which
// leaves are worth giving to the device. parts.h and decoding.h build their choices on that.
#pragma once

#include "src/plan/terms.h"

// In decoded bytes a second.
typedef struct {
    double core;   // On one core.
    double stream; // Of one chunk on a device.
    double device; // Of a device that has chunks enough.
} DecodeRates;

// For a coding that the device can decode.
const DecodeRates *decode_rates(const ChunkCoding *coding);

// Whether the device has a decoder for the leaf, and the leaf is large enough to repay starting it.
bool leaf_may_use_device(const Planner *planner, const Pass *pass, int term);

// How many bytes of a leaf a slot should read at once to keep the device's decoders busy. It is 0
// if the cores decode all of the pass's leaves, whatever its blocks.
double pass_decoding_batch_bytes(const Planner *planner, const Pass *pass);

// Decides whether a pass encodes the output's chunks on the device, and how much memory that takes.
// The planner calls this for each block shape that it tries, and src/execute acts on the result.
#pragma once

#include "kernels/codec/coding.h"
#include "src/plan/terms.h"

// What the lists in a slot's area (see DeviceEncoding) take for each chunk.
enum { ENCODED_ENTRY_BYTES = 144 };

// How the device's coders see the output's chunks. The output must be compressed.
ChunkCoding output_coding(const Graph *graph);

// Sets the pass's `encoding`, once its block shape and its parts are fixed. It leaves the work to
// the cores where the budgets are too tight, so it never makes a shape that fitted too large.
void pass_choose_encoding(const Planner *planner, Pass *pass);

// The seconds that one core takes to encode a byte of the output.
double core_encoding_seconds(const Storage *storage);

// The share of the output that the cores encode too, to check the sizes that the device gives.
double checked_share(const Planner *planner);

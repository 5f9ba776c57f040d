// Runs the device's coders on the calling thread, with host memory in place of the device's. It is
// far slower than the libraries in io/codec, and exists so that tests and fuzzers need no GPU.
#pragma once

#include "core/error.h"
#include "kernels/codec/task.h"

bool host_decode(const DeviceBatch *batch, Error *error);
bool host_encode(const DeviceBatch *batch, Error *error);

// A test sets this to run each phase's threads from the last to the first. A result that changes
// shows a race.
extern bool teams_run_backwards;

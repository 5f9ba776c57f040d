// Writes the phantom, a test volume, for `volproc synth`. Each rank paints its share of the blocks
// with the context's workers, and stores them through the same writer as a job's output. It is
// called on the main thread.
#pragma once

#include "io/array/output_writer.h"
#include "src/execute/context.h"

// Collective. `spec` needs no fingerprints. A stopped or killed run is continued.
bool synth_write(Context *context, OutputSpec spec, Error *error);

// Writes the phantom from all ranks.
#pragma once

#include "io/array/output_writer.h"
#include "src/execute/context.h"

// Collective. `spec` needs no fingerprints. A stopped or killed run is continued.
bool synth_write(Context *context, OutputSpec spec, Error *error);

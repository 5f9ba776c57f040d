// Writes the phantom from all ranks.
#pragma once

#include "io/array/output_writer.h"
#include "src/execute/world.h"

// Collective. `spec` needs no fingerprints. A stopped or killed run is continued.
bool synth_write(OutputSpec spec, const World *world, Error *error);

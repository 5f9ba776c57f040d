// Writes the phantom from all ranks.
#pragma once

#include "io/array/writer.h"
#include "src/execute/world.h"

// Collective. `spec` needs no fingerprints. A stopped or killed run is continued.
bool synth_write(WriterSpec spec, const World *world, Error *error);

// Writes the phantom from all ranks.
#pragma once

#include "io/writer.h"
#include "src/run/world.h"

// Collective. `spec` needs no fingerprints. A stopped or killed run is continued.
bool synth_write(WriterSpec spec, const World *world, Error *error);

// Chooses, for each leaf of a pass, whether the device or the cores decode its chunks, and how much
// room the device needs for that. The search in blocks.h calls this for every block shape that it
// tries, so that a shape is priced with the decoder that suits it.
#pragma once

#include "src/plan/terms.h"

// Leaves all decoding to the cores.
void pass_clear_decoding(Pass *pass);

// The terms' extents, parts and strips must be set, and the decoding cleared. A budget that the
// pass fits with the cores it still fits afterwards.
void pass_choose_decoding(const Planner *planner, Pass *pass);

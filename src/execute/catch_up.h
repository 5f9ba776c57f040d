// Makes up for what a by-product (by_product.h) lacks when a run continues. It computes again the
// blocks that earlier runs stored without their by-product, and keeps only that. passes.c calls
// this on the main thread, before the output's pass.
#pragma once

#include "src/execute/pipeline.h"

// Collective. The arguments are those for the pass itself, except that no consumer is needed.
bool catch_up_by_product(PassRun run, PipelineSettings settings, Error *error);

// Runs a graph whose datasets and output are arrays in host memory. It is planned as for files, and
// the same pipeline takes its blocks through the back end. What a plan would store in scratch files
// is kept in memory. The library calls this, on the main thread, with a context that has no MPI.
#pragma once

#include "src/execute/context.h"

// `datasets` has a view of each of the graph's. The context's run must have begun.
bool host_arrays_run(Context *context, Graph *graph, const RunSettings *settings,
                     const View *datasets, const View *output, Losses *losses, Error *error);

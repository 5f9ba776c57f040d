// Prints what `volproc bench` measures, as a table that grows while it runs or as one JSON document
// at the end. The command calls it on the main thread.
#pragma once

#include "src/bench/bench.h"

// Runs the benchmark and prints it. A wrong result is an error, but only after all has been
// printed.
bool bench_run_and_print(const BenchSettings *settings, bool wants_json, Error *error);

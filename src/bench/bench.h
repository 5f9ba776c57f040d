// Runs the benchmark's cases and prints them, as a table or as JSON.
#pragma once

#include "kernels/backend.h"

typedef struct {
    const Backend *backend;
    DeviceInfo device;
    Shape shape;
    int threads, repeats;
    const char *const *only; // A case runs if its name holds any of these, or if there are none.
    int only_count;
    bool wants_json;
} BenchSettings;

// A wrong result fails the run, but only after all cases have been printed.
bool bench_run(const BenchSettings *settings, Error *error);

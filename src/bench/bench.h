// Runs the benchmark behind `volproc bench`. It times the kernels that small jobs are lowered to,
// on volumes that stay in the back end's memory, and checks samples of each result. The command
// line calls it on the main thread of a single process, and prints what it reports. It uses no MPI.
#pragma once

#include "src/bench/measure.h"

typedef struct {
    const Backend *backend;
    DeviceInfo device;
    Shape shape;
    int threads, repeats;
    const char *const *only; // A case runs if its name holds any of these, or if there are none.
    int only_count;
} BenchSettings;

// A measurement, compared with a plain copy of the same volume.
typedef struct {
    const Measurement *measured;
    double gb_per_s;
    double copies; // Its time over the copy's.
    double share;  // Its rate over the copy's.
} BenchRow;

// The row is valid only during the call.
typedef void (*BenchCallback)(void *context, const BenchRow *row);

// Reports each row as soon as it is measured, and refuses settings that select no case. A wrong
// result does not stop the run or fail it: the row's measurement describes the fault.
bool bench_run(const BenchSettings *settings, BenchCallback report, void *context, Error *error);

// Runs the benchmark behind `volproc bench`. It times the kernels that small jobs are lowered to,
// on volumes that stay in the back end's memory, and then the codecs, and checks each result. The
// command line calls it on the main thread of a single process, and prints what it reports. It uses
// no MPI.
#pragma once

#include "src/bench/codecs.h"

typedef struct {
    const Backend *backend;
    DeviceInfo device;
    Shape shape; // Of the volumes, for the kernels.
    Shape batch; // For the codecs. Each frame is a chunk.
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

// A row is valid only during the call. All the kernels' rows come before the codecs'.
typedef struct {
    void *context;
    void (*kernel_row)(void *context, const BenchRow *row);
    void (*codec_row)(void *context, const CodecRow *row);
} BenchListener;

// Reports each row as soon as it is measured, and refuses settings that select no case. A wrong
// result does not stop the run or fail it: the row's measurement describes the fault.
bool bench_run(const BenchSettings *settings, const BenchListener *listener, Error *error);

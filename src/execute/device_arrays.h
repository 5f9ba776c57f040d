// Runs a graph whose datasets and output are arrays on a device. Nothing need be moved, so there is
// no plan and no block: each stage is one kernel over its whole node. The results between stages
// lie in scratch memory that the caller provides, so all work stays in the order of one queue. The
// graph must not have been narrowed. The library calls this, on the main thread.
#pragma once

#include "core/warnings.h"
#include "kernels/backend.h"
#include "src/steps/graph.h"

typedef struct {
    const Backend *backend;
    Queue *queue;
    int device;
    const View *datasets; // One for each of the graph's.
    View output;
    char *scratch;
    Warnings *warnings;
} DeviceArrays;

bool device_arrays_scratch_bytes(const Graph *graph, int64_t *bytes, Error *error);

// It waits for the queue only to find percentiles, or to call a function on the host.
bool device_arrays_run(Graph *graph, const DeviceArrays *arrays, Error *error);

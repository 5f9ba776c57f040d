// Hands a block to a user's function (see Call in src/steps/graph.h). The function runs on the main
// thread, where its own libraries expect it, while the workers go on reading and writing.
#pragma once

#include "kernels/backend.h"
#include "src/plan/pass.h"

// Where a block lies, and the queue that is making it.
typedef struct {
    const Backend *backend;
    Queue *queue;
    int device;
    const Buffer *buffer; // It is needed only on a device.
    View block;
} CallSite;

// Refuses a graph that has a function for arrays on a device, if there is none.
bool calls_check_backend(const Graph *graph, bool on_device, Error *error);

// Whether a pass calls any function, or any that takes arrays on the host.
bool pass_has_call(const Pass *pass, bool counts_device_calls);

// Work that is queued afterwards finds the block changed. The function's time, and that of any work
// which had to be awaited, is added to `totals`.
bool call_run(const Call *call, const CallSite *site, QueueTotals *totals, Error *error);

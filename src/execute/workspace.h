// The voxel buffers of a rank's slots. They are kept from pass to pass and from output to output
// while they fit, so a batch sets up its buffers once.
#pragma once

#include "kernels/backend.h"
#include "src/plan/plan.h"

// Starts zeroed, except for `numa_node`.
typedef struct {
    const Backend *backend;
    int numa_node; // Where host memory should come from, or NUMA_UNKNOWN to leave that to Linux.
    char *host;    // One mapping, so that it is pinned with one call.
    int64_t host_bytes;
    bool is_pinned;
    TaskGroup faulting; // Workers touch new host memory ahead of the first reads.
    // For slot s and term t: [s * term_count + t]. Running totals follow, as if they were one more
    // slot's. Some buffers have no data.
    Buffer *buffers;
    int buffer_count;
    int64_t buffer_bytes;
    Queue **queues;
    int queue_count;
} Workspace;

// What a pass asks of the workspace.
typedef struct {
    const Graph *graph;
    const Pass *pass;
    const Resources *resources;
    int slots;
} Demand;

// Makes the host buffers, which needs no device, so reading can begin while that starts.
bool workspace_prepare_host(Workspace *space, const Demand *demand, Pool *pool, Error *error);

// Pins them, and makes each slot's queue and back end buffers. `fresh` says that those are new.
bool workspace_prepare_backend(Workspace *space, const Demand *demand, Pool *pool, bool *fresh,
                               Error *error);

// NULL for a term that has none.
char *workspace_host_buffer(const Workspace *space, const Demand *demand, int slot, int term);
const Buffer *workspace_buffer(const Workspace *space, const Demand *demand, int slot, int term);
const Buffer *workspace_totals(const Workspace *space, const Demand *demand, int term);

// Frees all, even after a failure. Queues belong to a pool, so call it before that stops.
bool workspace_release(Workspace *space, Pool *pool, Error *error);

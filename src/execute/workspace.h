// Owns the voxel buffers and the back end's queues of a rank's slots. They are kept from pass to
// pass and from output to output while they fit, since allocating and pinning them is slow. Only
// the main thread calls this. The comment on Pass, in src/plan, says which terms have which
// buffers.
#pragma once

#include "kernels/backend.h"
#include "src/plan/plan.h"

// Starts zeroed, except for `numa_node`.
typedef struct {
    const Backend *backend;
    int numa_node; // Where host memory should come from, or NUMA_UNKNOWN to leave that to Linux.
    char *host;    // All host buffers are in one mapping, so that one call pins them.
    int64_t host_bytes;
    bool is_pinned;
    TaskGroup faulting; // Workers touch new host memory ahead of the first reads.
    // The back end's buffers. That of slot s and term t is at [s * term_count + t], and the running
    // totals follow as if they were one more slot's. Then comes each slot's scratch memory for the
    // device's coders, and last its by-product. An entry that is not needed has no data.
    Buffer *buffers;
    int buffer_count;
    int64_t buffer_bytes;
    Queue **queues; // One for each slot.
    int queue_count;
} Workspace;

// All that decides which buffers a pass needs.
typedef struct {
    const Graph *graph;
    const Pass *pass;
    const Resources *resources;
    int slots;
} BufferNeeds;

// Makes the host buffers. That needs no device, so reading can begin while the device starts.
bool workspace_prepare_host(Workspace *space, const BufferNeeds *needs, Pool *pool, Error *error);

// Pins the host buffers, and makes each slot's queue and back end buffers. `are_new` says that
// those buffers were allocated afresh.
bool workspace_prepare_backend(Workspace *space, const BufferNeeds *needs, Pool *pool,
                               bool *are_new, Error *error);

// A term's buffer on the host, its buffer on the back end, and its running totals
// (src/plan/parts.h). Each is NULL for a term that has none.
char *workspace_host_buffer(const Workspace *space, const BufferNeeds *needs, int slot, int term);
const Buffer *workspace_buffer(const Workspace *space, const BufferNeeds *needs, int slot,
                               int term);
const Buffer *workspace_totals(const Workspace *space, const BufferNeeds *needs, int term);

// A slot's buffers for the by-product of its block. Off a device, it has none on the back end.
char *workspace_by_product_host(const Workspace *space, const BufferNeeds *needs, int slot);
const Buffer *workspace_by_product_buffer(const Workspace *space, const BufferNeeds *needs,
                                          int slot);

// A slot's memory on the device for the coders there.
char *workspace_coder_scratch(const Workspace *space, const BufferNeeds *needs, int slot);

// The pinned memory into which the device encodes a slot's block. See DeviceEncoding.
char *workspace_encoding_area(const Workspace *space, const BufferNeeds *needs, int slot);

// Frees everything, even if some of that fails. Queues use the pool, so call this before it stops.
bool workspace_release(Workspace *space, Pool *pool, Error *error);

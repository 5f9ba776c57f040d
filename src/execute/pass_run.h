// What all slots of a rank share while they run one pass, and the setting up of their buffers. The
// pipeline (pipeline.h) calls these functions on the main thread. None is collective, and each adds
// the time that it takes to the rank's record.
#pragma once

#include "io/array/reader.h"
#include "io/array/writer.h"
#include "src/execute/consumer.h"
#include "src/execute/context.h"
#include "src/execute/size_guard.h"

// What VOLPROC_POISON fills buffers with, so that a test notices a voxel that nothing wrote. It is
// far from any test's data in every type: -1.7e38 as float32, say, and NaN as float16.
enum { POISON_BYTE = 0xfe };

// A node's voxels in host memory, in place of a file (see host_arrays.h).
typedef struct {
    View view;
    bool is_scratch; // An earlier pass has stored the node. Otherwise this is its whole dataset.
} HeldArray;

typedef struct {
    Context *context;
    BufferNeeds needs;             // These include the pass itself, and its graph.
    Reader *const *reader_of_node; // For each node that the pass reads from a file.
    const HeldArray *held;         // Or these, for each node, in a run without files.
    BlockConsumer consumer;
    Writer *by_product;    // For a pass that has one (by_product.h).
    SizeGuard *size_guard; // For a pass that encodes on the device.
} PassRun;

// The node whose voxels a term holds.
static inline const Node *pass_run_node(const PassRun *run, int term) {
    return &run->needs.graph->nodes[run->needs.pass->terms[term].node];
}

// Makes the host buffers, which is all that reading needs.
bool pass_run_prepare_host(const PassRun *run, Error *error);

// Waits for the device to start, and makes the back end's queues and buffers. `are_new` says that
// the buffers were allocated afresh, and so hold arbitrary bytes.
bool pass_run_prepare_backend(const PassRun *run, bool *are_new, Error *error);

// Waits until every queue is idle. A slot that never got a block may still be zeroing its buffers.
void pass_run_drain_queues(const PassRun *run, Error *error);

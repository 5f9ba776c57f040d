// Cuts a graph into passes and blocks. Planning is pure: equal arguments give equal plans.
#pragma once

#include "kernels/buffer.h"
#include "src/steps/graph.h"

// The smallest over all ranks, so that each makes the same plan.
typedef struct {
    int ranks;
    int threads;
    bool on_device; // Kernels have their own memory, with its own budget.
    int64_t host_bytes, device_bytes;
    bool wants_one_block; // For tests of huge blocks, which no cost would choose.
} Resources;

enum { NO_TERM = -1, HOST_BUFFER_UNIT = 64 };

// No pass has more terms: a larger tree is cut by storing some of its nodes.
enum { MAX_TERMS = 96 };

// This much staging memory is part of the program's overhead, and outside the host budget.
enum { FREE_STAGING_BYTES = 16 << 20 };

// One use of a node within a block, with its own buffer in each slot.
typedef struct {
    int node;
    bool is_leaf; // Read, not computed: a dataset, a table, or a node that an earlier pass stored.
    int source, indices, operand[MAX_OPERANDS]; // Earlier terms, or NO_TERM.
    int64_t extent[AXES]; // At least 1, and holds the term's box for any part of any block.
    int64_t strip[AXES];  // See strips.h. All zero for a box that is read whole.
} Term;

typedef enum {
    PASS_SCRATCH,     // Stores its last term's node, for later passes to read.
    PASS_PERCENTILES, // Ranks its last term's voxels. It is run once for each 16 bits of the type.
    PASS_OUTPUT,      // Is one leaf if an earlier pass stored the output's node, and its losses.
} PassKind;

// Memory, for each slot: leaves and the last term each have a dense host buffer, rounded up to
// HOST_BUFFER_UNIT. Each stage has a back end buffer, and on a device so has each leaf; off a
// device the last term needs none. A pass of one leaf uses its host buffer alone.
typedef struct {
    PassKind kind;
    int percentiles_for; // PASS_PERCENTILES: the node whose ops it fills in.
    Term *terms;
    int term_count;
    Box whole;
    int64_t block[AXES]; // Blocks are box_tile(&whole, block, n). They hold whole output chunks.
    int64_t block_count;
    int slots;             // Blocks in flight on a rank.
    int64_t staging_bytes; // For chunks being decoded and encoded.
    int64_t host_bytes;    // A rank's use of each budget, at most.
    int64_t device_bytes;
    double bytes_read;        // An estimate, over all ranks and sweeps, of decoded bytes.
    double stored_bytes_read; // The same before decoding, as the report counts.
    int sweeps;               // How often the pass is run.
} Pass;

typedef struct {
    Arena arena;
    Pass *passes; // The last is the output's.
    int pass_count;
    int64_t scratch_bytes;
    double input_bytes;   // Of all the job's datasets, decoded.
    double amplification; // What the passes read, decoded, over input_bytes.
    int64_t visits;       // The work that planning took, in the unit of cost.h.
} Plan;

// Refuses a budget that is too small with the least that would do. Free it after a failure too.
bool plan_make(const Graph *graph, const Resources *resources, Plan *plan, Error *error);
void plan_free(Plan *plan);

// The node that a pass computes.
static inline int pass_root(const Pass *pass) {
    return pass->terms[pass->term_count - 1].node;
}

static inline double node_bytes(const Node *node) {
    return (double)extent_voxels(node->shape.length) * dtype_size(node->type);
}

// Walks backwards from part of a block to each term's box. A term with an empty box is not needed.
void pass_boxes(const Graph *graph, const Pass *pass, const Box *block, Box *boxes);

// The kernel of a stage's term, given a view of each term at its box.
Kernel pass_kernel(const Graph *graph, const Pass *pass, int term, const View *views);

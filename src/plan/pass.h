// A pass computes one node of a graph, block by block, from datasets and from the scratch files of
// earlier passes. This is the planner's description of one, which src/execute runs.
//
// What a block computes is a tree, like an expression, and each place in the tree is a term. A node
// that is used twice is thus two terms, since the two uses need different boxes of it. The terms
// are listed so that each comes straight after the terms below it, and the root is last.
#pragma once

#include "kernels/buffer.h"
#include "kernels/codec/coding.h"
#include "src/steps/graph.h"

// Where chunks are decoded and encoded. Even CODECS_ON_DEVICE leaves to the cores what the device
// has no coder for, or no memory.
typedef enum { CODECS_BY_COST, CODECS_ON_CORES, CODECS_ON_DEVICE } CodecChoice;

// What a rank has to work with. Each figure is the smallest over all ranks, so that they all make
// the same plan.
typedef struct {
    int ranks;
    int threads;
    bool on_device; // Kernels have their own memory, with its own budget.
    int64_t host_bytes, device_bytes;
    CodecChoice codecs;
    bool wants_one_block; // For tests of huge blocks, which no cost would choose.
} Resources;

// Host buffers are whole numbers of cache lines.
enum { HOST_BUFFER_UNIT = 64 };

// No pass has more terms: a larger tree is cut by storing some of its nodes.
enum { MAX_TERMS = 96 };

// Staging memory holds chunks while they are decoded or encoded. This much of it counts as the
// program's own overhead, outside the host budget.
enum { FREE_STAGING_BYTES = 16 << 20 };

// What a slot has room for when the device decodes a leaf (decoding.h). It is all zero for a leaf
// that only the cores decode.
typedef struct {
    int64_t chunks;
    int64_t stored_bytes; // A multiple of HOST_BUFFER_UNIT, and at least the leaf's dense size.
    double rate;          // Decoded bytes a second, as the planner expects them.
} LeafDecoding;

// One use of a node within a block, with its own buffer in each slot.
typedef struct {
    int node;
    bool is_leaf; // Read, not computed: a dataset, a table, or a node that an earlier pass stored.
    int input[MAX_INPUTS]; // The earlier term for each of the stage's inputs.
    int input_count;       // A leaf has none.
    int64_t extent[AXES];  // At least 1, and holds the term's box for any part of any block.
    int64_t strip[AXES];   // See strips.h. All zero for a box that is read whole.
    int64_t totals[AXES];  // See parts.h. The extent of its running totals, or all zero.
    LeafDecoding decoding;
    const struct Mosaic *mosaic; // Of a leaf that is read from one, and otherwise NULL.
} Term;

// A run of terms that reduce one axis, each the source of the next. A block may take the chain's
// source in parts (see parts.h).
typedef struct {
    int first, last; // Terms. Those up to the first one's source all feed it.
    int axis;        // Of their kernels.
    int64_t length;  // Source indices behind one index of the result, or 0 for no chain.
    int64_t grain;   // Parts whose length is a multiple of this tend to cut no input chunk.
} Chain;

enum { MAX_WAVE_STAGES = 8 };

// How a scratch pass of a long reduction stores only a few of its totals at a time (see waves.h).
typedef struct {
    int stages[MAX_WAVE_STAGES]; // The nodes that go on reducing the pass's node, in order.
    int stage_count;             // 0 for a pass that cannot be in waves.
    int axis;
    int64_t length; // Of a wave along that axis, or 0 if the node is stored whole.
} Waves;

typedef enum {
    PASS_SCRATCH,     // Stores its last term's node, for later passes to read.
    PASS_PERCENTILES, // Finds percentiles of its last term, in one sweep for each 16 bits.
    PASS_OUTPUT,      // Writes the output. It is one leaf if an earlier pass stored that node.
} PassKind;

// What a slot needs for the device to encode its block. It is all zero where the cores encode.
typedef struct {
    int64_t chunks; // The most in one block.
    // The device writes the chunks and their list to an area at the end of the last term's host
    // buffer, which is made `added_host_bytes` longer for that. Unless that term is a leaf, the
    // area overlaps the dense block, since only one of the two is fetched at a time.
    int64_t area_bytes, added_host_bytes;
    int64_t scratch_bytes; // On the device.
} DeviceEncoding;

// A slot holds the buffers for one block in flight. The planner and src/execute must agree on them:
//
// Each leaf, and the last term, has a dense host buffer, rounded up to HOST_BUFFER_UNIT. Each stage
// has a back end buffer. On a device each leaf has one too, and off a device the last term needs
// none. A pass of one leaf uses its host buffer alone, unless the device runs a coder for it. Each
// slot has scratch memory of its own for such coders.
//
// The host buffer of a leaf that the device decodes holds either its voxels, or its stored bytes
// with a table of their chunks behind them.
//
// In a pass that is in parts, only the leaves have buffers in each slot. The slots take turns with
// one set of all the other buffers, which includes a back end buffer for each term's running
// totals.
//
// For a by-product (see Graph), each slot has a dense host buffer, and on a device one there too.
typedef struct {
    const Graph *graph;
    PassKind kind;
    int percentiles_for; // PASS_PERCENTILES: the node whose ops it fills in.
    Term *terms;
    int term_count;
    Box whole;
    int64_t block[AXES]; // Blocks are box_tile(&whole, block, n). They hold whole output chunks.
    int64_t block_count;
    Chain chain;
    Waves waves;
    DeviceEncoding encoding;
    int64_t part_length;   // Of the parts that a block is read in, or 0 if it is read whole.
    int64_t part_count;    // Of a typical block.
    int slots;             // Blocks, or parts of blocks, in flight on a rank.
    int64_t staging_bytes; // For chunks being decoded and encoded.
    // The scratch memory with which the device decodes any of the leaves, or 0 if it decodes none.
    int64_t decoding_bytes;
    bool cores_decode_too; // They are quick enough to take a block while the device is busy.
    bool defies_choice; // CODECS_ON_DEVICE was chosen, but the budgets leave a codec to the cores.
    // The scratch memory with which the device counts for percentiles, or 0 if the cores do that.
    int64_t counting_bytes;
    int64_t host_bytes; // A rank's use of each budget, at most.
    int64_t device_bytes;
    double bytes_read;        // An estimate, over all ranks and sweeps, of decoded bytes.
    double stored_bytes_read; // The same before decoding, as the report counts.
    int sweeps;               // How often the pass is run. Only percentiles take several.
} Pass;

// The node that a pass computes.
static inline int pass_root(const Pass *pass) {
    return pass->terms[pass->term_count - 1].node;
}

// For a term that is no leaf.
static inline const Stage *term_stage(const Graph *graph, const Pass *pass, int term) {
    return &graph->nodes[pass->terms[term].node].stage;
}

// The term that holds the source of a term that is no leaf.
static inline int term_source(const Pass *pass, int term) {
    return pass->terms[term].input[INPUT_SOURCE];
}

static inline bool pass_compresses(const Graph *graph, const Pass *pass) {
    return pass->kind == PASS_OUTPUT && graph->storage.compression != COMPRESSION_NONE;
}

static inline bool pass_has_by_product(const Pass *pass) {
    return pass->kind == PASS_OUTPUT && pass->graph->by_product;
}

// What holds the by-product of any block. It is all zero for a pass that has none.
static inline void pass_by_product_extent(const Pass *pass, int64_t extent[AXES]) {
    for (int axis = 0; axis < AXES; axis++)
        extent[axis] = pass_has_by_product(pass)
                           ? pass->block[axis] / pass->graph->by_product->reduce.factor[axis]
                           : 0;
}

static inline bool pass_encodes_on_device(const Pass *pass) {
    return pass->encoding.chunks > 0;
}

// A slot's coders, and its counting, run one after another, so they share their scratch memory on
// the device.
static inline int64_t pass_coder_scratch_bytes(const Pass *pass) {
    int64_t coding_bytes = max_i64(pass->decoding_bytes, pass->encoding.scratch_bytes);
    return round_up(max_i64(coding_bytes, pass->counting_bytes), PITCH_UNIT);
}

// A pass of one leaf computes nothing, so it needs the back end only to code, to count or for a
// by-product.
static inline bool pass_uses_backend(const Pass *pass) {
    return pass->term_count > 1 || pass_coder_scratch_bytes(pass) > 0 || pass_has_by_product(pass);
}

static inline bool term_decodes_on_device(const Term *term) {
    return term->decoding.chunks > 0;
}

// What a term's host buffer holds while the device decodes it, or 0 if that never happens.
static inline int64_t term_stored_buffer_bytes(const Term *term) {
    return term->decoding.stored_bytes +
           round_up(term->decoding.chunks * (int64_t)sizeof(StoredChunk), HOST_BUFFER_UNIT);
}

static inline bool pass_is_in_parts(const Pass *pass) {
    return pass->part_length > 0;
}

// Whether a term is a stage that takes its source part by part.
static inline bool term_is_in_chain(const Pass *pass, int term) {
    const Chain *chain = &pass->chain;
    return pass_is_in_parts(pass) && term >= chain->first &&
           (term == chain->last || term <= term_source(pass, chain->last));
}

// Whether all slots use the same buffers for a term.
static inline bool term_is_shared(const Pass *pass, int term) {
    return pass_is_in_parts(pass) && !pass->terms[term].is_leaf;
}

// About how many parts the busiest rank has. A block that is read whole counts as one.
static inline int64_t pass_rank_parts(const Pass *pass, int ranks) {
    return divide_up(pass->block_count, ranks) * pass->part_count;
}

static inline double node_bytes(const Node *node) {
    return (double)extent_voxels(node->shape.length) * dtype_size(node->type);
}

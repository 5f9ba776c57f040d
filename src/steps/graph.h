// A graph is a job in the form that is planned and run. Its nodes are arrays: datasets, small
// tables, and stages, each of which is the result of one kernel over earlier nodes. build.h makes
// it. After that it is only read, apart from the percentiles that a run fills in.
//
// A graph follows from the job and its inputs' shapes, types and chunks alone, never from ranks or
// budgets. So any node may be stored and read back without changing a bit.
//
// A graph makes one array. An output that holds several has a list of graphs, one for each.
#pragma once

#include "core/dataset.h"
#include "core/lineage.h"
#include "core/map.h"
#include "core/memory.h"
#include "core/used_range.h"
#include "kernels/kernel.h"
#include "src/steps/picks.h"

typedef enum {
    NODE_DATASET,
    NODE_TABLE, // Values along the last axis, held in memory: a taper's weights, a take's indices.
                // Only one link leads to a table.
    NODE_STAGE, // One kernel.
} NodeKind;

enum { NO_NODE = -1 };

// A node as its user sees it. The map holds any moves in between (flips, turns, transposes and
// crops), which cost nothing.
typedef struct {
    int node;
    Map map;
} Link;

// Two ops of a stage whose values an earlier pass must find. op[first_op] subtracts the lower
// percentile, and the next op divides by the distance to the upper, or by a tiny number if that is
// zero.
typedef struct {
    int node; // Whose finite voxels are ranked, or NO_NODE. It is an earlier node.
    double percent[2];
    int first_op;
    int serial;      // Names them in a partial output. It is the stage's serial before narrowing.
    UsedRange *used; // Where the values are recorded.
} Percentiles;

// A stage's inputs are first those that its primitive reads, and then the operands of its ops. The
// first is always the data that the stage transforms, which kernels call its source. A take's
// second is its table of int64 indices. A warp has its positions there, an input for each axis.
enum { INPUT_SOURCE, INPUT_INDICES, INPUT_POSITIONS = INPUT_INDICES };
enum { MAX_PRIMITIVE_INPUTS = INPUT_POSITIONS + MAX_RESAMPLED_AXES };
enum { MAX_INPUTS = MAX_PRIMITIVE_INPUTS + MAX_OPERANDS };

// A user's function, which changes a block of a stage's source in place before the stage's kernel
// reads it. That kernel is a plain copy with any tail, so back ends need know nothing of calls.
typedef struct {
    const struct UserFunction *function; // See src/job/functions.h.
    Shape shape;
    int64_t halo[AXES]; // On an axis that the function gets whole, it reaches from end to end.
    bool on_device;     // The function takes the block in the device's memory.
} Call;

// One kernel, and how it is joined to its node and to the nodes that it reads.
//
// The node's indices go through `placement` to the kernel's. The primitive takes those to the
// indices of each input that it reads, and the input's map takes those to the linked node's. The
// map of an operand starts from the node's indices instead.
typedef struct {
    Recipe recipe;
    Map placement;      // The moves after the primitive. It skips and repeats no voxel.
    Shape source_shape; // As the primitive sees it.
    Box source_box;     // For a copy: the kernel indices that are not padding.
    Link input[MAX_INPUTS];
    int input_count;
    Percentiles percentiles;
    const struct PositionTable *positions; // For a warp: see position_table.h.
    const Call *call;                      // Or NULL.
    bool feeds_call; // A call spoils each block of this node, so none may be used twice.
} Stage;

typedef struct {
    NodeKind kind;
    Shape shape;
    DType type;
    const char *label; // For people: "scan.h5:/data", "flip + rotate + add".
    int dataset;       // NODE_DATASET: its place in the graph's datasets.
    // NODE_DATASET: for each axis, the dataset's indices that the node holds. It is NULL for a
    // whole dataset, and each dataset that a stage reads has one such node, whether in use or not.
    const Picks *picks;
    const void *table; // NODE_TABLE.
    Stage stage;       // NODE_STAGE.
    // Names the node's scratch file in a partial output, so a serial must mean the same
    // voxels in every release. A whole node has its place in the order of lowering, and a node that
    // is cut down has a higher number. The serial that follows the output's belongs to no node.
    int serial;
    // The output needs voxels from all over the node, but few of them, as an oblique slice does.
    bool is_thinly_used;
} Node;

// A step's result, for `volproc plan`.
typedef struct {
    const char *source; // NULL among the job's own steps.
    const char *op;
    Shape shape;
    DType type; // What the output would be if the job ended here.
} StepSummary;

typedef struct Graph {
    Arena arena;
    // Each links only to earlier ones. The last is the output, which is a stage unless the graph
    // only stores a by-product.
    Node *nodes;
    int node_count;
    const DatasetInfo **datasets; // In the order they were opened; the first is the input.
    int dataset_count;
    StepSummary *steps;
    int step_count;
    Storage storage;
    bool keeps_labels;     // The output has the input's bool or enum type.
    bool keeps_other_sign; // The output stores its integers in the other sign, as the input does.
    bool is_corrected; // Release 0.1.0 gave this job other voxels, so its work must not be reused.
    Lineage lineage;
    UsedRange *ranges;  // One for each rescale step.
    Axes axes;          // The output's.
    const char *name;   // Of the array within the output, or NULL if that holds no other.
    struct Graph *next; // For the output's next array, or NULL. It is freed with this one.
    // A reduction or a vote over this array's voxels as they are stored, or NULL. Its result is the
    // array's *by-product*, which goes to a scratch file as the array is made. That file is the
    // next graph's one dataset and one node.
    const Recipe *by_product;
} Graph;

void graph_free(Graph *graph);

// The scratch files of a graph's passes have lower numbers than this: first the nodes' serials, and
// then a few more for each node.
enum { SCRATCH_NUMBERS_A_NODE = 5 };
static inline int graph_scratch_numbers(const Graph *graph) {
    return SCRATCH_NUMBERS_A_NODE * (graph->node_count + 1);
}

// The by-product's voxels that come of a box of the output, which must start where a bin does.
// Voxels that are left over at the end of an axis belong to no bin.
Box by_product_box(const Graph *graph, Box box);
// The other way: the output's voxels behind a box of the by-product.
Box by_product_source(const Graph *graph, Box box);

// The length of the list that starts with this graph.
int graph_array_count(const Graph *graph);

// The number of inputs that the primitive reads, which is also the place of the first operand.
static inline int stage_primitive_inputs(const Stage *stage) {
    return stage->input_count - stage->recipe.operand_count;
}

// Lists the places where a node holds the number of another node, and returns how many there are.
enum { MAX_REFERENCES = MAX_INPUTS + 1 };
int node_references(Node *node, int *references[MAX_REFERENCES]);

// Counts, for each node, the references to it from the stages that the output needs. The output
// itself counts as used once. The array must start zeroed.
void graph_count_users(const Graph *graph, int *users);

// Whether a node stands for all of a dataset, and not for a subset.
static inline bool node_is_whole_dataset(const Node *node) {
    return node->kind == NODE_DATASET && !node->picks;
}

static inline const Node *graph_output(const Graph *graph) {
    return &graph->nodes[graph->node_count - 1];
}

// A job lowered to kernels. It follows from the job and its inputs' shapes, types and chunks
// alone, never from ranks or budgets, so any node may be stored and read back without changing a
// bit.
#pragma once

#include "core/dataset.h"
#include "core/lineage.h"
#include "core/map.h"
#include "core/warnings.h"
#include "kernels/kernel.h"
#include "src/job/job.h"
#include "src/steps/picks.h"

typedef enum {
    NODE_DATASET,
    NODE_TABLE, // Values along the last axis, held in memory: a taper's weights, a take's indices.
                // Only one link leads to a table.
    NODE_STAGE, // One kernel.
} NodeKind;

enum { NO_NODE = -1 };

// A node seen through moves, which cost nothing.
typedef struct {
    int node;
    Map map;
} Link;

// Two ops whose values a statistics pass must find first: op[first_op] subtracts the lower
// percentile, and the next divides by the distance to the upper (by next to nothing if that is
// zero).
typedef struct {
    int node; // Whose finite voxels are ranked, or NO_NODE. It is an earlier node.
    double percent[2];
    int first_op;
    int serial; // Names the note that keeps them: the stage's serial before it is cut down.
} Percentiles;

// A stage has three index spaces. Its node's indices go through `placement` to the kernel's; the
// primitive takes those to the source's; and `source.map` takes those to the source node's.
typedef struct {
    Recipe recipe;
    Map placement;      // Moves after the primitive. It skips and repeats no voxel.
    Shape source_shape; // As the primitive sees it.
    Box source_box;     // For a copy: the kernel indices that are not padding.
    Link source;
    Link indices;               // For a take: from kernel indices to a table of int64.
    Link operand[MAX_OPERANDS]; // From the node's indices.
    Percentiles percentiles;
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
    const char *source; // NULL in the main pipeline.
    const char *op;
    Shape shape;
    DType type; // What the output would be if the job ended here.
} StepSummary;

typedef struct {
    Arena arena;
    Node *nodes; // Each links only to earlier ones. The last is the output, and is a stage.
    int node_count;
    const DatasetInfo **datasets; // In the order they were opened; the first is the input.
    int dataset_count;
    StepSummary *steps;
    int step_count;
    Storage storage;
    bool keeps_labels; // The output has the input's bool or enum type.
    bool is_widened;   // It computes in float64 only because a constant does not suit float32.
    Lineage lineage;
} Graph;

// How lowering learns of datasets without knowing HDF5. Datasets are numbered by call of `open`.
typedef struct {
    void *context;
    // The result outlives the graph.
    const DatasetInfo *(*open)(void *context, const DatasetName *name, Error *error);
    // All of a small dataset, as float64.
    bool (*load)(void *context, int dataset, double *values, Error *error);
} Prober;

// For a job from job_for_input(). The graph must be freed after a failure too.
bool graph_build(const Job *job, const Prober *prober, Graph *graph, Warnings *warnings,
                 Error *error);
void graph_free(Graph *graph);

// Whether a node stands for all of a dataset, and not for a part.
static inline bool node_is_whole_dataset(const Node *node) {
    return node->kind == NODE_DATASET && !node->picks;
}

static inline const Node *graph_output(const Graph *graph) {
    return &graph->nodes[graph->node_count - 1];
}

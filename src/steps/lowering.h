// The state that all of a job's lists of steps share while they are lowered, that is, turned into a
// graph: the open datasets, the types to compute in, and the memory for tables. graph_build() owns
// it, and steps reach it through their flow.
#pragma once

#include "core/warnings.h"
#include "src/job/limits.h"
#include "src/job/tree.h"
#include "src/steps/graph.h"
#include "src/steps/prober.h"

typedef struct {
    DatasetName name;
    int node; // NO_NODE until a step reads it.
} OpenDataset;

// A dataset or a finished source, for use as an operand.
typedef struct {
    Link link;
    Shape shape;
} Operand;

typedef struct {
    const Value *root;
    const Prober *prober;
    Graph *graph;
    Warnings *warnings;

    DType working;     // What kernels compute in.
    DType result_type; // What arithmetic gives. Unlike `working`, it ignores the job's constants.
    DType output_type;
    bool has_extreme_constant; // One lies outside float32's range.
    bool keeps_labels;
    bool only_moves;             // The output has the input's type, and no step computes anything.
    const Value *output_missing; // What a missing voxel is stored as, or NULL.

    OpenDataset *datasets;
    size_t node_capacity, dataset_capacity, info_capacity, step_capacity;
    int64_t table_bytes;
    bool source_is_used[MAX_SOURCES];
    bool source_is_lowered[MAX_SOURCES];
    Operand sources[MAX_SOURCES];
} Lowering;

bool lowering_add_node(Lowering *lowering, const Node *node, int *number, Error *error);

// Sets `has_extreme_constant` if the step has one.
void lowering_survey_constants(Lowering *lowering, const Value *step);

// Opens a dataset, or finds it open. `place` is where the job names it.
bool lowering_open(Lowering *lowering, const DatasetName *name, const Value *place, int *dataset,
                   Error *error);

// The same for the dataset of [input], of a source, or of an arithmetic step.
bool lowering_open_table(Lowering *lowering, const Value *table, int *dataset, Error *error);

// All of an open dataset.
bool lowering_read(Lowering *lowering, int dataset, Operand *whole, Error *error);

// Zeroed memory that lives as long as the graph, and counts towards MAX_TABLE_BYTES.
void *lowering_reserve(Lowering *lowering, const Value *step, int64_t count, size_t size,
                       Error *error);

// Adds a node for `count` reserved values, and links to it so that they lie along `axis`.
bool lowering_add_table(Lowering *lowering, const char *label, DType type, const void *values,
                        int64_t count, int axis, Link *link, Error *error);

// Where integers are stored in the other sign, a job may give a `missing` as it is stored, such as
// -1 for 255. This replaces it with the number of `type` that it means. It accepts a NULL mark.
bool lowering_wrap_mark(Lowering *lowering, const Value **mark, DType type, Error *error);

// One pipeline's value as its steps are lowered, and the rules by which they fuse.
//
// The newest stage stays open, outside the graph, while later ops may still join it. It becomes a
// node once something has to read it.
#pragma once

#include "src/steps/axes.h"
#include "src/steps/step.h"
#include "src/steps/tracing.h"

struct Flow {
    Lowering *lowering;
    const Value *table; // [input], or a source's.
    bool is_source;
    const Value *step;       // The one being lowered.
    StepEffect later_effect; // The strongest among the steps after it.

    Shape shape;
    Link link; // With a stage open, the map leads to that and the node is NO_NODE.
    Node open;
    Text open_label, moves_label;

    const Value *missing; // The mark of bad pixels, until they have been made NaN.
    LabelKind label;
    Lineage lineage;
};

bool flow_start(Flow *flow, Lowering *lowering, const Value *table, int dataset, Error *error);

// `map` takes the indices of the new shape to those of the old, and repeats no voxel.
bool flow_move(Flow *flow, const Map *map, const Shape *shape, Error *error);

// Names, in the next stage's label, a step of another kind that has turned out to be a move.
void flow_name_move(Flow *flow);

// Tells the lineage what the next stages do to indices. Moves need not.
bool flow_trace(Flow *flow, const IndexChange *change, const Shape *shape, Error *error);

// Makes bad pixels NaN, if that is still to do. It comes before any stage that is not a move.
bool flow_mark_missing(Flow *flow, Error *error);

// Opens a stage that reads the flow and gives `shape`. The caller completes its recipe.
Stage *flow_open(Flow *flow, Primitive primitive, const Shape *shape, const char *label,
                 Error *error);

// The same for a copy, take or order 0 resample. It keeps the stored type if that holds the fill,
// which may be NULL for zero.
Stage *flow_open_picking(Flow *flow, Primitive primitive, const Shape *shape, const Value *fill,
                         Error *error);

// Refuses a fill that would reach an output whose type cannot hold it. Accepts NULL.
bool flow_check_fill(const Flow *flow, const Value *fill, Error *error);

// Appends ops to the open stage or to a new one. With an operand, it is the first op's argument,
// and its map starts from the flow's indices.
bool flow_apply(Flow *flow, const Op *ops, int count, const Link *operand, Error *error);

// Puts any open stage into the graph, so that `link` may be used.
bool flow_close(Flow *flow, Error *error);

// A node with exactly the flow's voxels, in any order. The flow is closed.
bool flow_gather(Flow *flow, int *node, Error *error);

// Ends the main pipeline with the output's stage.
bool flow_store(Flow *flow, Error *error);

// A flow is the data as it stands after some of a list of steps, while those are being lowered.
// Each kind of step calls these functions to append itself, and they decide which steps fuse into
// one kernel.
//
// The newest stage stays open, outside the graph, while later ops may still join it. It becomes a
// node once something has to read it. A move is a step that only reorders or skips voxels. It makes
// no stage, and changes the map of a link instead.
#pragma once

#include "src/steps/axes.h"
#include "src/steps/step.h"
#include "src/steps/tracing.h"

struct Flow {
    Lowering *lowering;
    const Value *table; // [input], or a source's.
    bool is_source;
    const Value *step;       // The one being lowered, or NULL.
    StepEffect later_effect; // The strongest among the steps after it.

    Shape shape;
    Link link; // To the data. While a stage is open, it leads to that, and its node is NO_NODE.
    Node open;
    Text open_label;  // The names of the steps in the open stage, for `volproc plan`.
    Text moves_label; // The names of the moves since then.

    const Value *missing; // The value that marks bad pixels, until they have been made NaN.
    LabelKind label;      // Whether the values are still those of a bool or enum type.
    Axes start_axes;      // The dataset's, with what its table states.
    Lineage lineage;
};

bool flow_start(Flow *flow, Lowering *lowering, const Value *table, int dataset, Error *error);

// `map` takes the indices of the new shape to those of the old, and repeats no voxel.
bool flow_move(Flow *flow, const Map *map, const Shape *shape, Error *error);

// Names, in the next stage's label, a step of another kind that has turned out to be a move.
void flow_name_move(Flow *flow);

// Records in the lineage what the next stages do to indices. flow_move() does that by itself.
bool flow_trace(Flow *flow, const IndexChange *change, const Shape *shape, Error *error);

// Makes bad pixels NaN, if that is still to do. It comes before any stage that is not a move.
bool flow_mark_missing(Flow *flow, Error *error);

// Opens a stage that reads the flow and gives `shape`. The caller completes its recipe.
Stage *flow_open(Flow *flow, Primitive primitive, const Shape *shape, const char *label,
                 Error *error);

// The same for a primitive that picks voxels without blending them: a copy, a take or a resampling
// of order 0. The stage keeps the stored type if that can hold the fill. A NULL fill means zero.
Stage *flow_open_picking(Flow *flow, Primitive primitive, const Shape *shape, const Value *fill,
                         Error *error);

// Refuses a fill that would reach an output whose type cannot hold it. Accepts NULL.
bool flow_check_fill(const Flow *flow, const Value *fill, Error *error);

// Appends ops to the open stage or to a new one. With an operand, it is the first op's argument,
// and its map starts from the flow's indices.
bool flow_apply(Flow *flow, const Op *ops, int count, const Link *operand, Error *error);

// Ops to append to a tail. They number their operands from 0, and the map of each operand starts
// from the flow's indices.
typedef struct {
    const Op *ops;
    int op_count;
    const Link *operands;
    int operand_count;
} TailPart;

// As flow_apply(), for ops that name their own arguments. If they make the tail long (see
// kernels/kernel.h), they join only a plain copy, and otherwise open one.
bool flow_apply_tail(Flow *flow, const TailPart *part, Error *error);

// Puts any open stage into the graph, so that `link` may be used.
bool flow_close(Flow *flow, Error *error);

// Closes the flow, and gives a node that has exactly its voxels, in any order.
bool flow_gather(Flow *flow, int *node, Error *error);

// Ends the job's own steps with the output's stage.
bool flow_store(Flow *flow, Error *error);

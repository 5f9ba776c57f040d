// What graphs and plans need to know about each primitive. A primitive is the part of a kernel that
// gathers input voxels for a result, such as a resampling or a sum. kernels/voxel.h defines what it
// computes, and its PrimitiveKind says what it reads and what it costs.
//
// To add a primitive, define its PrimitiveKind in a new file in this folder, declare that below,
// and give it a case in primitive_kind(). No other code that narrows or plans a graph names a
// primitive. All of these functions are pure, and for any thread.
#pragma once

#include "src/steps/graph.h"

// Running a block needs its exact boxes. Pricing one may use an estimate, if that is much quicker.
typedef enum { REACH_EXACT, REACH_ESTIMATE } Precision;

// How a primitive reads an input along one axis. This decides how much of a selection of its
// result, such as every tenth frame, can be handed back to that input (see narrow.h). Each value
// restricts that more than the one before.
typedef enum {
    // Kernel index i reads index i and no other, so any selection passes through unchanged.
    AXIS_BATCHED,
    // Kernel index i reads the one index that entry i of the table INPUT_INDICES names, so the
    // selection is made in that table.
    AXIS_LOOKED_UP,
    // Only a range passes through, but the work is the same wherever that range starts.
    AXIS_GROUPED,
    // Only a range passes through, and the work depends on the place along the axis, as it does at
    // a padded edge. So the kernel and its inputs keep their original indices.
    AXIS_POSITIONED,
} AxisUse;

// In these functions, `input` numbers one of the stage's inputs that the primitive reads, and an
// input's indices are those before its link's map. Members that are called optional may be NULL.
typedef struct {
    // The reach: the box of an input that a box of kernel indices reads. The kernel's box is never
    // empty. The reach is empty if all of the results are the fill.
    Box (*reach)(const Graph *graph, const Stage *stage, int input, const Box *kernel,
                 Precision precision);

    // Turns the extent of a box of kernel indices into an extent that holds its reach, wherever the
    // box lies. Buffers are sized by this, so it must never be too small.
    void (*bound)(const Stage *stage, int input, const void *measurements, int64_t extent[AXES]);

    // Optional. Works out, once for a plan, anything that would be too slow for `bound` to find
    // each time. It returns the `measurements`, in the arena, or NULL after a failure.
    const void *(*measure)(const Graph *graph, const Stage *stage, Arena *arena, Error *error);

    // How the input is read along one axis of the kernel.
    AxisUse (*axis_use)(const Stage *stage, int input, int axis);

    // Optional. Turns an input's grain (see src/steps/grain.h) into the kernel's. Without this
    // function, the two are the same.
    void (*grain)(const Stage *stage, int input, int64_t grain[AXES]);

    // Optional. The cost of one result, as the number of input voxels (taps) that are combined for
    // it. Without this function, a result costs no more than a copy.
    double (*taps)(const Stage *stage);

    // Some results may be the recipe's fill, instead of coming from an input.
    bool may_fill;
    // The first and the last block can read the same box of the source while those between do not.
    bool has_irregular_reach;
    // The recipe's `resample` gives the positions that are read, so the source can be read in
    // strips.
    bool has_affine_positions;
    // The recipe's `reduce` gives groups that are combined in order, so they can be read in parts.
    bool is_reduction;
} PrimitiveKind;

extern const PrimitiveKind primitive_copy, primitive_take, primitive_prefilter, primitive_separable,
    primitive_resample, primitive_warp, primitive_reduce, primitive_vote, primitive_median,
    primitive_sort;

// This switch has no default, so that the compiler names a primitive that lacks its row.
static inline const PrimitiveKind *primitive_kind(Primitive primitive) {
    switch (primitive) {
    case PRIMITIVE_COPY: break;
    case PRIMITIVE_TAKE: return &primitive_take;
    case PRIMITIVE_PREFILTER: return &primitive_prefilter;
    case PRIMITIVE_SEPARABLE: return &primitive_separable;
    case PRIMITIVE_RESAMPLE: return &primitive_resample;
    case PRIMITIVE_WARP: return &primitive_warp;
    case PRIMITIVE_REDUCE: return &primitive_reduce;
    case PRIMITIVE_VOTE: return &primitive_vote;
    case PRIMITIVE_SORT: return &primitive_sort;
    case PRIMITIVE_MEDIAN: return &primitive_median;
    }
    return &primitive_copy;
}

extern const PrimitiveKind primitive_call;

static inline const PrimitiveKind *stage_kind(const Stage *stage) {
    return stage->call ? &primitive_call : primitive_kind(stage->recipe.primitive);
}

// The row's `reach`, for a kernel box that may be empty.
static inline Box stage_reach(const Graph *graph, const Stage *stage, int input, const Box *kernel,
                              Precision precision) {
    if (box_voxels(kernel) == 0)
        return *kernel;
    return stage_kind(stage)->reach(graph, stage, input, kernel, precision);
}

static inline bool node_is_reduction(const Node *node) {
    return node->kind == NODE_STAGE && stage_kind(&node->stage)->is_reduction;
}

static inline bool node_has_affine_positions(const Node *node) {
    return node->kind == NODE_STAGE && stage_kind(&node->stage)->has_affine_positions;
}

static inline double stage_taps(const Stage *stage) {
    const PrimitiveKind *kind = stage_kind(stage);
    return kind->taps ? kind->taps(stage) : 0;
}

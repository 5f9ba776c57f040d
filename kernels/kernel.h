// What a back end is asked to compute: one primitive, a pointwise tail, and a store.
//
// No switch over these enums has a `default`, so the compiler names each one that lacks a new case.
#pragma once

#include "core/view.h"

typedef enum {
    PRIMITIVE_COPY,      // The source at the same index, or the fill outside the source's box.
    PRIMITIVE_TAKE,      // The source at the index that a table gives along one axis.
    PRIMITIVE_PREFILTER, // B-spline coefficients along one axis, for order 3.
    PRIMITIVE_RESAMPLE,
    PRIMITIVE_REDUCE,
} Primitive;

// How an axis continues past its ends, under SciPy's names.
typedef enum { MODE_CONSTANT, MODE_GRID_CONSTANT, MODE_NEAREST, MODE_REFLECT, MODE_MIRROR } Mode;

enum { PREFILTER_REACH = 13 };

// Target index i is centred on source index i - margin. The margin is PREFILTER_REACH for
// `nearest` and `grid-constant`, whose coefficients vary that far outside, and otherwise 0.
typedef struct {
    int axis;
    Mode mode;
    int64_t length; // Of the whole source along the axis.
    int64_t margin;
} Prefilter;

enum { MAX_RESAMPLED_AXES = 3 };

// The source position along axis[r] is offset[r] + sum of matrix[r][c] * index[axis[c]], as
// kernels/position.h rounds it. Other axes are a batch. Order 3 reads prefiltered coefficients.
typedef struct {
    int axis_count;
    int axis[MAX_RESAMPLED_AXES];       // Ascending.
    int64_t length[MAX_RESAMPLED_AXES]; // Of the whole source.
    double matrix[MAX_RESAMPLED_AXES][MAX_RESAMPLED_AXES];
    double offset[MAX_RESAMPLED_AXES];
    int order;
    Mode mode;
} Resample;

typedef enum { REDUCE_SUM, REDUCE_MIN, REDUCE_MAX } Reducer;

// Target index i covers `factor` source indices from i * factor, or as many as the source's box
// still holds. They are combined in C order, in float64, and a NaN wins.
typedef struct {
    Reducer reducer;
    int64_t factor[AXES];
    double divisor; // Applied in float64; 1 unless this finishes a mean.
    // Each total starts from the voxel that the target already holds, which must be float64. A
    // group can thus be taken in by several kernels, with the same bits as by one.
    bool adds_to_target;
} Reduce;

typedef enum {
    OP_ADD,
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_DIVIDE,
    OP_AT_LEAST, // This and OP_AT_MOST keep a NaN.
    OP_AT_MOST,
    OP_LOG,
    OP_MISSING, // NaN where equal to the argument.
} OpCode;

// Both back ends make their switch over the ops from this list. The C compiler checks that switch
// against the enum, which the CUDA compiler does not do for device code.
#define EACH_OP(X)                                                                                 \
    X(OP_ADD)                                                                                      \
    X(OP_SUBTRACT) X(OP_MULTIPLY) X(OP_DIVIDE) X(OP_AT_LEAST) X(OP_AT_MOST) X(OP_LOG) X(OP_MISSING)

enum { MAX_OPS = 16, MAX_OPERANDS = 4, NO_OPERAND = -1 };

typedef struct {
    OpCode code;
    int operand; // The argument is this operand's voxel or, with NO_OPERAND, the value.
    double value;
} Op;

// All of a kernel that is the same for every block.
typedef struct {
    Primitive primitive;
    int take_axis;
    Prefilter prefilter;
    Resample resample;
    Reduce reduce;

    // A copy, take or order 0 resample with no ops, from one type to the same: no conversion.
    bool copies_bits;
    DType working;      // DTYPE_F32 or DTYPE_F64.
    double fill;        // `cval`, or the value that pads.
    uint64_t fill_bits; // The same in the source's type, where bits are copied.

    int op_count;
    Op op[MAX_OPS];
    int operand_count;

    uint64_t nan_bits;  // What a converted NaN is stored as, in the target's type.
    bool counts_losses; // Set on the output's stage. Copied bits count too, if not finite.
} Recipe;

// Every view may have any signed strides, in any order; data is aligned to its type, no more.
// Each voxel of the target's box is written once, and no byte outside a view's voxels is written.
// A voxel's bits must not depend on the boxes, strides or alignment.
typedef struct {
    Recipe recipe;
    View target;
    View source;                // Holds every voxel that the target needs. May be empty.
    View indices;               // For a take: int64 source indices, over the target's box.
    View operand[MAX_OPERANDS]; // Over the target's box, of any type.
} Kernel;

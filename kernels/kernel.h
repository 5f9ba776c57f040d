// Describes what a back end is asked to compute for one stage and one block. A kernel has a
// primitive, which gives each voxel a value from the source, and then a tail, which applies
// pointwise ops, converts to the target's type and stores. src/steps writes the Recipe, and
// src/plan adds the views of each block.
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
    PRIMITIVE_VOTE, // The commonest value in each bin of `reduce.factor`, or the least of several.
    PRIMITIVE_WARP, // A resampling whose positions have a term from the kernel's `positions`.
    PRIMITIVE_MEDIAN,    // The median of the `window`, in place of some or all voxels.
    PRIMITIVE_SEPARABLE, // A weighted sum, a minimum or a maximum over the `window`.
    PRIMITIVE_SORT,      // Sorts whole lines along one axis, or undoes that.
} Primitive;

// How an axis continues past its ends, under SciPy's names.
typedef enum {
    MODE_CONSTANT,
    MODE_GRID_CONSTANT,
    MODE_NEAREST,
    MODE_REFLECT,
    MODE_MIRROR,
    MODE_WRAP, // For a Window only.
} Mode;

// The source voxels around each of a filter's voxels: see kernels/window.h.
typedef struct {
    int size[AXES];       // It is 1 along an axis that is not filtered.
    int64_t length[AXES]; // Of the whole source.
    Mode mode;            // Never MODE_CONSTANT. The fill lies outside in MODE_GRID_CONSTANT.
} Window;

typedef enum { SEPARABLE_WEIGH, SEPARABLE_MIN, SEPARABLE_MAX } Combiner;

// Its window has one axis, or two short ones whose samples fit a processor's fast memory together.
enum { MAX_SEPARABLE_AXES = 2, MAX_SEPARABLE_SIZE = 1025, MAX_PAIRED_SIZE = 33 };

// A filter that works along one axis of its window after the other, in ascending order. It weighs a
// sample at a distance d from the centre by peak * decay^(d * d), which is a Gaussian or, with a
// decay of 1, a mean.
typedef struct {
    Combiner combiner;
    double peak[AXES], decay[AXES];
} Separable;

enum { MAX_MEDIAN_VOXELS = 10000 }; // In a median's window.

// Which voxels a median replaces. The others keep their bits.
typedef enum {
    REPLACES_ALL,      // A NaN in the window is its median.
    REPLACES_OUTLIERS, // Those at least `threshold` from that median, on a side that is removed.
    REPLACES_MISSING,  // Those that are not finite. Only finite voxels count in their median.
} Replaced;

typedef struct {
    Replaced replaces;
    bool removes_bright, removes_dark;
    double threshold; // Not negative.
} Median;

// A *ranked* line is twice as long as the data's. It has the voxels in stable order, and then the
// rank of each original voxel, as an unsigned integer in the bits of the data's type.
typedef enum {
    SORT_RANKED, // Makes ranked lines. It copies bits of at least 2 bytes, and counts no losses.
    SORT_UNDONE, // Reads ranked lines, and gives each voxel the median of the `window` at its rank.
    SORT_MEDIAN, // NumPy's median of each line, at index 0. It never copies bits.
} SortResult;

enum { MAX_SORTED_LENGTH = 16384 }; // Only the lines of SORT_MEDIAN may be longer.

// The source's box holds whole lines. The recipe's window is one voxel, but in SORT_UNDONE it may
// be longer on the last axis, which is then not the sorted one. Its mode is MODE_REFLECT.
typedef struct {
    SortResult result;
    int axis;
    int64_t length; // Of the data along the axis.
} Sort;

// The prefilter reads this many samples on each side. Its weights shrink by a factor of 3.7 with
// each step, and those further out are below the precision of float32.
enum { PREFILTER_REACH = 13 };

// Target index i is centred on source index i - margin. In the modes `nearest` and `grid-constant`,
// the coefficients go on changing outside the source, so the target has a margin of PREFILTER_REACH
// at each end. In the other modes the margin is 0.
typedef struct {
    int axis;
    Mode mode;
    int64_t length; // Of the whole source along the axis.
    int64_t margin;
} Prefilter;

enum { MAX_RESAMPLED_AXES = 3 };

// An affine resampling. The source position along axis[r] is offset[r] plus the sum over c of
// matrix[r][c] * index[axis[c]], rounded as in kernels/position.h. The other axes are the batch:
// each of their indices is resampled in the same way. The order of interpolation is 0, 1 or 3, and
// at order 3 the source must hold prefiltered coefficients.
typedef struct {
    int axis_count;
    int axis[MAX_RESAMPLED_AXES];       // Ascending.
    int64_t length[MAX_RESAMPLED_AXES]; // Of the whole source.
    double matrix[MAX_RESAMPLED_AXES][MAX_RESAMPLED_AXES];
    double offset[MAX_RESAMPLED_AXES];
    int order;
    Mode mode;
    // For a warp only. The matrix is then zero, and the voxel of positions[r] is added to the
    // position. With this flag the matrix is the identity, and that voxel is subtracted.
    bool is_shift;
} Resample;

typedef enum { REDUCE_SUM, REDUCE_MIN, REDUCE_MAX } Reducer;

// Along each axis, target index i combines `factor` source indices from i * factor on, or as many
// of them as the source's box holds. They are combined in C order and in float64. If any is NaN, so
// is the result.
typedef struct {
    Reducer reducer;
    int64_t factor[AXES];
    double divisor; // Applied in float64; 1 unless this finishes a mean.
    // Each total starts from the voxel that the target already holds, which must be float64. A
    // group can thus be taken in by several kernels, with the same bits as by one.
    bool adds_to_target;
} Reduce;

// The most voxels in the bin of a vote, whose work may grow with the square of that. The source's
// box must hold whole bins.
enum { MAX_VOTERS = 16384 };

// An op changes the voxel's running value, mostly by combining it with an argument.
typedef enum {
    // The basic ops, which every CUDA path runs.
    OP_ADD,
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_DIVIDE,
    OP_AT_LEAST, // This and OP_AT_MOST keep a NaN.
    OP_AT_MOST,
    OP_LOG,
    OP_MISSING, // NaN where equal to the argument.

    // The further ops of formulas, which kernels/formula.inc defines. They give 1 for true and 0
    // for false, and take any value but 0 for true.
    OP_LOAD,          // The argument.
    OP_SUBTRACT_FROM, // This and the next have the argument on the left.
    OP_DIVIDE_INTO,
    OP_MODULO,
    OP_POWER,
    OP_ARCTAN2,
    OP_HYPOT,
    OP_MINIMUM, // This and OP_MAXIMUM give NaN if either side is.
    OP_MAXIMUM,
    OP_LESS,
    OP_LESS_EQUAL,
    OP_GREATER,
    OP_GREATER_EQUAL,
    OP_EQUAL,
    OP_UNEQUAL,
    OP_AND,
    OP_OR,
    OP_SQUARE, // From here to OP_IS_FINITE, the argument is ignored.
    OP_ABS,
    OP_SQRT,
    OP_EXP,
    OP_LN, // As OP_LOG, but quicker on a CPU, and in float32 with the same bits on a GPU.
    OP_LOG10,
    OP_SIN,
    OP_COS,
    OP_FLOOR,
    OP_CEIL,
    OP_ROUND,
    OP_IS_NAN,
    OP_IS_FINITE,

    // The ops that use a shelf, which is a place where a value is put by for later.
    OP_SHELVE,    // Copies the value there.
    OP_WHERE,     // The shelf's value where the running value is true, and elsewhere the argument.
    OP_WHERE_NOT, // The other way round.
} OpCode;

// Both back ends make their switches over the ops from these lists. The C compiler checks such a
// switch against the enum, which the CUDA compiler does not do for device code.
// clang-format off
#define EACH_BASIC_OP(X) \
    X(OP_ADD) X(OP_SUBTRACT) X(OP_MULTIPLY) X(OP_DIVIDE) X(OP_AT_LEAST) X(OP_AT_MOST) X(OP_LOG) \
    X(OP_MISSING)
#define EACH_FORMULA_OP(X) \
    X(OP_LOAD) X(OP_SUBTRACT_FROM) X(OP_DIVIDE_INTO) X(OP_MODULO) X(OP_POWER) X(OP_ARCTAN2) \
    X(OP_HYPOT) X(OP_MINIMUM) X(OP_MAXIMUM) X(OP_LESS) X(OP_LESS_EQUAL) X(OP_GREATER) \
    X(OP_GREATER_EQUAL) X(OP_EQUAL) X(OP_UNEQUAL) X(OP_AND) X(OP_OR) X(OP_SQUARE) X(OP_ABS) \
    X(OP_SQRT) X(OP_EXP) X(OP_LN) X(OP_LOG10) X(OP_SIN) X(OP_COS) X(OP_FLOOR) X(OP_CEIL) \
    X(OP_ROUND) X(OP_IS_NAN) X(OP_IS_FINITE)
#define EACH_SHELF_OP(X) X(OP_SHELVE) X(OP_WHERE) X(OP_WHERE_NOT)
// clang-format on

// A tail is *short* if it has only basic ops, and keeps to the first two of these limits. Any other
// is *long*. A long tail only follows a copy that pads nothing, so that the CUDA paths of the other
// primitives need no registers for it.
enum { MAX_SHORT_OPS = 16, MAX_SHORT_OPERANDS = 4 };
enum { MAX_OPS = 80, MAX_OPERANDS = 8, MAX_SHELVES = 8 };

enum { NO_OPERAND = -1, FIRST_SHELF = MAX_OPERANDS };

typedef struct {
    OpCode code;
    // The argument is this operand's voxel or, with NO_OPERAND, the value. From FIRST_SHELF on, it
    // is what a shelf holds.
    int16_t operand;
    int16_t shelf; // For the ops that use one, counted from 0.
    double value;
} Op;

// The part of a kernel that is the same for every block.
typedef struct {
    Primitive primitive;
    int take_axis;
    Prefilter prefilter;
    Resample resample;
    Reduce reduce;
    Window window; // All zero, unless the primitive is a filter.
    Separable separable;
    Median median;
    Sort sort;

    // Set for a copy, a take, a vote, a median, a sort or an order 0 resampling that has no ops and
    // keeps its type. Its voxels are never converted, so even 64-bit integers and the payloads of
    // NaNs arrive unchanged.
    bool copies_bits;
    DType working;      // The type of the arithmetic: DTYPE_F32 or DTYPE_F64.
    double fill;        // `cval`, or the value that pads.
    uint64_t fill_bits; // The same in the source's type, where bits are copied.

    int op_count;
    Op op[MAX_OPS];
    int operand_count;

    uint64_t nan_bits;  // What a converted NaN is stored as, in the target's type.
    bool counts_losses; // Set on the output's stage. Copied bits count too, if not finite.
} Recipe;

static inline bool ops_are_short(const Op *ops, int count, int operand_count) {
    for (int i = 0; i < count; i++)
        if (ops[i].code > OP_MISSING)
            return false;
    return count <= MAX_SHORT_OPS && operand_count <= MAX_SHORT_OPERANDS;
}

static inline bool tail_is_short(const Recipe *recipe) {
    return ops_are_short(recipe->op, recipe->op_count, recipe->operand_count);
}

// A view may have any strides, of either sign and in any order, and its data need only be aligned
// to its type. A back end writes each voxel of the target's box once, and no other byte. A voxel's
// bits must not depend on the boxes, the strides or the alignment.
typedef struct {
    Recipe recipe;
    View target;
    View source; // Holds every voxel that the target needs. May be empty.
    // The primitive's other inputs, over the target's box.
    union {
        View indices;                       // For a take: int64 source indices.
        View positions[MAX_RESAMPLED_AXES]; // For a warp: one for each resampled axis, of any type.
    };
    View operand[MAX_OPERANDS]; // Over the target's box, of any type.
} Kernel;

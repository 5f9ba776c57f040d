// The inner loops of the CPU back end, as a table of functions. The code in kernels/cpu/loops is
// compiled once for each instruction set, and each build fills one table. Their callers, the
// primitives and the tail, are compiled only once. The loops run on pool threads.
#pragma once

#include "core/dataset.h"
#include "kernels/cpu/median_brick.h"
#include "kernels/kernel.h"

// A two-dimensional strided array of voxels. A function that takes two needs them equal in size.
typedef struct {
    char *data;
    DType type;
    int64_t columns, rows;
    int64_t step, pitch; // Bytes to the next column, and to the next row.
} Patch;

enum { CACHE_LINE = 64, OFFSET_OUTSIDE = -1 };

// The positions at which a brick resamples, each given as a place in a dense array of samples.
typedef struct {
    int axis_count, order;
    int64_t count;
    int32_t stride[MAX_RESAMPLED_AXES];    // In samples.
    int32_t *offset;                       // Of each voxel's first tap, or OFFSET_OUTSIDE.
    int32_t *fraction[MAX_RESAMPLED_AXES]; // Of each voxel's position.
} Points;

// The positions of one line of target voxels. For each row of the matrix, position i is base +
// term[i]. They are shifted so that a position's whole part is the index of its first tap among the
// samples.
typedef struct {
    int64_t count;
    int64_t base[MAX_RESAMPLED_AXES];
    const int64_t *term[MAX_RESAMPLED_AXES];
    int64_t least[MAX_RESAMPLED_AXES], most[MAX_RESAMPLED_AXES]; // Any other is outside.
} PositionLine;

// The most totals of a reduction that are computed side by side.
enum { MAX_LANES = 512 };

// Neighbouring bins of 8- or 16-bit integers. Bin i has `width` voxels of each row, from voxel
// i * width on.
enum { MAX_INTEGER_WIDTH = 4 };
typedef struct {
    DType type;
    const char *const *rows;
    int row_count, width;
    int64_t count;
} IntegerBins;

// One pass of a separable filter. Value i comes from the samples at i, i + stride, and so on.
typedef struct {
    Combiner combiner;
    const double *weights;
    int taps;
    int64_t stride, count;
} FilterPass;

// How many bytes of a pass's totals are computed side by side.
enum { STRIP_BYTES = 256 };

// The weight of a mosaic's tile along one axis. At the index k of those that the tile covers, it is
// min(k + rise, last - k + fall). A flat ramp is 1 all along.
typedef struct {
    bool is_flat;
    int32_t first, last; // The k at which a patch begins, and the tile's last.
    double rise, fall;
} TileRamp;

// The weights of a tile over a dense patch, which are products of three ramps.
enum { MAX_WEIGHED_COLUMNS = 1024 };
typedef struct {
    int32_t columns, rows;
    TileRamp deep, down, across;
} TileWeights;

// The loops that exist once for each working type. Values, samples and arguments are dense arrays
// of that type, and patches must have contiguous rows.
typedef struct {
    // These two convert from a stored type to the working type, and back.
    void (*decode)(const Patch *to, const Patch *from);
    void (*encode)(const Patch *to, const void *values, uint64_t nan_bits, Losses *losses);
    // Applies an op in place. If `arguments` is NULL, the argument is the op's constant value.
    void (*apply)(const Op *op, void *values, const void *arguments, void *shelf, int64_t count);
    // Value i comes from the samples at i, i + stride, and so on.
    void (*prefilter)(void *values, const void *samples, int64_t stride, int64_t count);
    void (*filter)(void *values, const void *samples, const FilterPass *pass);
    // Interpolates at order 1 or 3. Each point gives `lanes` values, from that many adjacent
    // samples.
    void (*blend)(void *values, const void *samples, const Points *points, int64_t lanes,
                  double fill);
    // The rest are for mosaics. Value i lies a fraction of the way from sample i to i + stride.
    void (*between)(void *values, const void *samples, int64_t stride, int64_t count,
                    double fraction);
    // This is `decode` at a fraction of the way to each next row.
    void (*decode_between)(const Patch *to, const Patch *from, double fraction);
    // A quicker `encode` to 8- or 16-bit integers, for values that are means of such voxels. Their
    // rows are `pitch` values apart.
    void (*encode_within)(const Patch *to, const void *values, int64_t pitch);
    // The first adds a tile's weights to those of all tiles. The second adds the tile's values to
    // the means, times its share of those totals.
    void (*add_weights)(void *totals, const TileWeights *weights);
    void (*add_shares)(void *means, const void *values, const void *totals,
                       const TileWeights *weights);
} RealLoops;

typedef struct {
    // Copies bits between patches of any layout.
    void (*move)(const Patch *to, const Patch *from);
    // The patch must be of a float type, and have contiguous rows.
    int64_t (*count_non_finite)(const Patch *patch);
    // Appends the line's positions to the points.
    void (*locate)(Points *points, const PositionLine *line);
    // Does for order 0 what `blend` does for the others. It copies bits, of voxels of any size.
    void (*pick)(void *values, const void *samples, const Points *points, int64_t lanes, int size,
                 uint64_t fill_bits);
    // Combines each column of a dense float64 patch into its total, from the first row down.
    void (*fold)(Reducer reducer, double *totals, const Patch *samples);
    // Sets each total to what its bin combines to.
    void (*fold_integers)(Reducer reducer, double *totals, const IntegerBins *bins);
    // Turns the brick's samples into keys, in place.
    void (*make_keys)(MedianBrick *brick, int64_t count);
    // Computes the strand of values that starts at this place.
    void (*median)(MedianBrick *brick, int64_t start);
    RealLoops f32, f64;
} Loops;

// One build of the loops, with the name of its instruction set.
typedef struct {
    const char *name;
    const Loops *loops;
} Variant;

enum { MAX_VARIANTS = 3 };

// Lists the variants that this processor can run, the fastest last, and returns their number.
int variants_supported(Variant variants[MAX_VARIANTS]);

static inline Variant variant_best(void) {
    Variant variants[MAX_VARIANTS];
    return variants[variants_supported(variants) - 1];
}

static inline Patch patch_dense(void *data, DType type, int64_t columns, int64_t rows) {
    return (Patch){data, type, columns, rows, dtype_size(type), columns * dtype_size(type)};
}

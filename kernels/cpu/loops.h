// The inner loops of the CPU back end. kernels/cpu/loops is compiled once for each instruction
// set, and all that calls it just once.
#pragma once

#include "core/dataset.h"
#include "kernels/kernel.h"

// Rows of voxels. Where two patches meet, both have the same size.
typedef struct {
    char *data;
    DType type;
    int64_t columns, rows;
    int64_t step, pitch; // Bytes to the next column, and to the next row.
} Patch;

enum { CACHE_LINE = 64, OFFSET_OUTSIDE = -1 };

// Where target voxels lie in a dense footprint of samples.
typedef struct {
    int axis_count, order;
    int64_t count;
    int32_t stride[MAX_RESAMPLED_AXES];    // In samples.
    int32_t *offset;                       // Of each voxel's first tap, or OFFSET_OUTSIDE.
    int32_t *fraction[MAX_RESAMPLED_AXES]; // Of each voxel's position.
} Points;

// A line of positions, base + term[i], measured so that their whole parts are first taps.
typedef struct {
    int64_t count;
    int64_t base[MAX_RESAMPLED_AXES];
    const int64_t *term[MAX_RESAMPLED_AXES];
    int64_t least[MAX_RESAMPLED_AXES], most[MAX_RESAMPLED_AXES]; // The rest is outside.
} Line;

// On dense arrays of one working type. Rows of their patches are contiguous.
typedef struct {
    void (*decode)(const Patch *to, const Patch *from);
    void (*encode)(const Patch *to, const void *values, uint64_t nan_bits, Losses *losses);
    // With the op's value where `arguments` is NULL.
    void (*apply)(const Op *op, void *values, const void *arguments, int64_t count);
    // Value i comes from the samples at i, i + stride, and so on.
    void (*prefilter)(void *values, const void *samples, int64_t stride, int64_t count);
    // Orders 1 and 3. Each point gives `lanes` values, from as many adjacent samples.
    void (*blend)(void *values, const void *samples, const Points *points, int64_t lanes,
                  double fill);
} RealLoops;

typedef struct {
    // Copies bits between patches of any layout.
    void (*move)(const Patch *to, const Patch *from);
    // Of a float type, in contiguous rows.
    int64_t (*count_non_finite)(const Patch *patch);
    // Appends the line's positions to the points.
    void (*locate)(Points *points, const Line *line);
    // What `blend` is, for order 0 and voxels of any size.
    void (*pick)(void *values, const void *samples, const Points *points, int64_t lanes, int size,
                 uint64_t fill_bits);
    // Combines each column of dense float64 rows into its total, from the top.
    void (*fold)(Reducer reducer, double *totals, const Patch *samples);
    RealLoops f32, f64;
} Loops;

typedef struct {
    const char *name;
    const Loops *loops;
} Variant;

enum { MAX_VARIANTS = 3 };

// Lists those that this processor runs, the best last, and returns their number.
int variants_supported(Variant variants[MAX_VARIANTS]);

static inline Variant variant_best(void) {
    Variant variants[MAX_VARIANTS];
    return variants[variants_supported(variants) - 1];
}

static inline Patch patch_dense(void *data, DType type, int64_t columns, int64_t rows) {
    return (Patch){data, type, columns, rows, dtype_size(type), columns * dtype_size(type)};
}

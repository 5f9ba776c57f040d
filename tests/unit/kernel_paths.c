#include "tests/unit/kernel_paths.h"

#include "kernels/backend.h"
#include "kernels/cuda/launch.h"
#include "kernels/sort.h"
#include "tests/unit/kernel_cases.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

// The most shared memory that a block may have on the smallest card that we build for, a T4, and
// on an H100.
enum { SMALL_CARD = 64 << 10, LARGE_CARD = 227 << 10 };

enum { SLICE = AXES - 3, ROW, COLUMN, SIDE = 64 };

static void skip_without_cuda(void) {
    if (backend_cuda())
        return;
    print_message("skipped: built without CUDA\n");
    skip();
}

static const char *path_on_card(const Kernel *kernel, int shared_limit) {
    Launch launch = {.shared_limit = shared_limit};
    return launch_choose(kernel, &launch);
}

static void expect_path(const char *path, const char *work, Kernel kernel) {
    const int cards[] = {SMALL_CARD, LARGE_CARD};
    for (int i = 0; i < COUNT_OF(cards); i++)
        if (strcmp(path_on_card(&kernel, cards[i]), path) != 0)
            fail_msg("%s of %s takes the path '%s', not '%s', with %d bytes of shared memory", work,
                     dtype_name(kernel.source.type), path_on_card(&kernel, cards[i]), path,
                     cards[i]);
}

// Only its address matters, since choosing a path reads no voxel.
static View cube(DType type) {
    static _Alignas(PITCH_UNIT) char memory[SIDE * SIDE * SIDE * sizeof(double)];
    return view_dense(memory, type, &(Box){.count = {1, 1, 1, SIDE, SIDE, SIDE}});
}

static Kernel copying(DType type) {
    bool is_wide = type != DTYPE_F32 && dtype_size(type) > 2;
    return (Kernel){.recipe = {.copies_bits = true, .working = is_wide ? DTYPE_F64 : DTYPE_F32},
                    .target = cube(type),
                    .source = cube(type)};
}

static Kernel computing(Primitive primitive, DType type) {
    Kernel kernel = copying(type);
    kernel.recipe.primitive = primitive;
    kernel.recipe.copies_bits = false;
    kernel.target = cube(kernel.recipe.working);
    return kernel;
}

static Kernel flipped(Kernel kernel, int axis) {
    kernel.source.data += (SIDE - 1) * kernel.source.stride[axis];
    kernel.source.stride[axis] *= -1;
    return kernel;
}

static Kernel transposed(Kernel kernel, int axis, int other) {
    int64_t stride = kernel.source.stride[axis];
    kernel.source.stride[axis] = kernel.source.stride[other];
    kernel.source.stride[other] = stride;
    return kernel;
}

static Kernel padding(DType type) {
    Kernel kernel = copying(type);
    kernel.source.box.count[ROW] -= 8;
    return kernel;
}

static Kernel taking(DType type, int axis) {
    Kernel kernel = copying(type);
    kernel.recipe.primitive = PRIMITIVE_TAKE;
    kernel.recipe.take_axis = axis;
    kernel.indices = cube(DTYPE_I64);
    memset(kernel.indices.stride, 0, sizeof kernel.indices.stride);
    kernel.indices.stride[axis] = sizeof(int64_t);
    return kernel;
}

static Kernel adding(Kernel kernel) {
    kernel.recipe.op_count = kernel.recipe.operand_count = 1;
    kernel.recipe.op[0] = (Op){.code = OP_ADD, .operand = 0};
    kernel.operand[0] = cube(kernel.source.type);
    return kernel;
}

static Kernel masking(Kernel kernel) {
    kernel.recipe.op[kernel.recipe.op_count++] = (Op){OP_SHELVE, .operand = NO_OPERAND};
    kernel.recipe.op[kernel.recipe.op_count++] = (Op){OP_WHERE, .operand = NO_OPERAND};
    return kernel;
}

static Kernel stored_as(Kernel kernel, DType type) {
    kernel.target = cube(type);
    return kernel;
}

static Kernel in_float64(Kernel kernel) {
    kernel.recipe.working = DTYPE_F64;
    return kernel;
}

static Kernel prefiltering(DType type, int axis) {
    Kernel kernel = computing(PRIMITIVE_PREFILTER, type);
    kernel.recipe.prefilter = (Prefilter){.axis = axis, .mode = MODE_MIRROR, .length = SIDE};
    return kernel;
}

// Resamples `count` axes from `first`, and turns each neighbouring pair of them by 30 degrees.
static Kernel resampling(DType type, int order, int first, int count) {
    Kernel kernel = computing(PRIMITIVE_RESAMPLE, type);
    Resample *resample = &kernel.recipe.resample;
    *resample = (Resample){.axis_count = count, .order = order};
    for (int row = 0; row < count; row++) {
        resample->axis[row] = first + row;
        resample->length[row] = SIDE;
        resample->offset[row] = 0.25;
        double *line = resample->matrix[row];
        line[row] = 1;
        for (int column = 1; column < count; column++) {
            double before = line[column - 1];
            line[column - 1] = before * cos(M_PI / 6) - line[column] * sin(M_PI / 6);
            line[column] = before * sin(M_PI / 6) + line[column] * cos(M_PI / 6);
        }
    }
    return kernel;
}

// Warps the last `count` axes by one map, or shifts each slice along them.
static Kernel warping(DType type, int order, int count, bool is_shift) {
    Kernel kernel = resampling(type, order, AXES - count, count);
    kernel.recipe.primitive = PRIMITIVE_WARP;
    kernel.recipe.resample.is_shift = is_shift;
    for (int row = 0; row < count; row++) {
        kernel.positions[row] = cube(DTYPE_F64);
        for (int axis = 0; axis < AXES; axis++)
            kernel.positions[row].stride[axis] *= (axis >= AXES - count) != is_shift;
    }
    return kernel;
}

static Kernel binning(DType type, int first_axis) {
    Kernel kernel = computing(PRIMITIVE_REDUCE, type);
    kernel.recipe.reduce = (Reduce){.factor = {1, 1, 1, 1, 1, 1}, .divisor = 1};
    for (int axis = first_axis; axis < AXES; axis++) {
        kernel.recipe.reduce.factor[axis] = 2;
        kernel.target.box.count[axis] /= 2;
    }
    return kernel;
}

static Kernel with_median(Kernel kernel, Replaced replaces, int slices, int rows, int columns) {
    kernel.recipe.primitive = PRIMITIVE_MEDIAN;
    kernel.recipe.median.replaces = replaces;
    kernel.recipe.window =
        (Window){{1, 1, 1, slices, rows, columns}, {1, 1, 1, SIDE, SIDE, SIDE}, MODE_REFLECT};
    return kernel;
}

static void expect_paths_of_medians(Kernel kernel, bool is_wide) {
    expect_path("slabs", "outliers in frames", with_median(kernel, REPLACES_OUTLIERS, 1, 3, 3));
    expect_path("slabs", "a median of slow axes", with_median(kernel, REPLACES_ALL, 5, 5, 1));
    expect_path("slabs", "a median of cubes", with_median(kernel, REPLACES_ALL, 3, 3, 3));
    expect_path(is_wide ? "sweep" : "slabs", "7 x 7", with_median(kernel, REPLACES_ALL, 1, 7, 7));
    expect_path(is_wide ? "sweep" : "cube", "5 x 5 x 5",
                with_median(kernel, REPLACES_ALL, 5, 5, 5));
    expect_path("span", "a median along rows", with_median(kernel, REPLACES_ALL, 1, 1, 21));
    expect_path("span", "a median of slices", with_median(kernel, REPLACES_ALL, 4, 1, 1));
    expect_path("sweep", "a wide median", with_median(kernel, REPLACES_ALL, 1, 31, 31));
    expect_path("fill", "filling", with_median(kernel, REPLACES_MISSING, 1, 3, 3));
}

// Filters `count` axes from `first`.
static Kernel smoothing(DType type, int size, int first, int count) {
    Kernel kernel = computing(PRIMITIVE_SEPARABLE, type);
    kernel.recipe.window.mode = MODE_REFLECT;
    for (int axis = 0; axis < AXES; axis++) {
        kernel.recipe.window.size[axis] = axis >= first && axis < first + count ? size : 1;
        kernel.recipe.window.length[axis] = SIDE;
    }
    return kernel;
}

static void expect_paths_of_smoothing(DType type) {
    for (int axis = SLICE; axis < AXES; axis++)
        expect_path("separable", "the longest window",
                    smoothing(type, MAX_SEPARABLE_SIZE, axis, 1));
    for (int axis = SLICE; axis < COLUMN; axis++)
        expect_path("separable", "the largest pair", smoothing(type, MAX_PAIRED_SIZE, axis, 2));
}

// Sorts the slices, or undoes that.
static Kernel sorting(Kernel kernel, SortResult result) {
    kernel.recipe.primitive = PRIMITIVE_SORT;
    kernel.recipe.sort = (Sort){result, SLICE, SIDE / 2};
    kernel.recipe.window = (Window){{1, 1, 1, 1, 1, 1}, {1, 1, 1, SIDE, SIDE, SIDE}, MODE_REFLECT};
    kernel.recipe.window.size[COLUMN] = result == SORT_UNDONE ? 21 : 1;
    kernel.target.box.count[SLICE] = sort_result_length(&kernel.recipe.sort);
    return kernel;
}

static void expect_paths_of_sorting(DType type) {
    Kernel sum = adding(computing(PRIMITIVE_COPY, type));
    expect_path("sort", "a median of slices", sorting(sum, SORT_MEDIAN));
    if (dtype_size(type) == 1)
        return; // A job widens these before it ranks them.
    expect_path("sort", "ranking", sorting(copying(type), SORT_RANKED));
    expect_path("unsort", "removing stripes", sorting(copying(type), SORT_UNDONE));
    expect_path("unsort", "removing stripes, and a sum", sorting(sum, SORT_UNDONE));
}

static void expect_paths_of_moves(DType type) {
    expect_path("move", "a copy", copying(type));
    expect_path("move", "a flip of the columns", flipped(copying(type), COLUMN));
    expect_path("move", "a swap of slow axes", transposed(copying(type), SLICE, ROW));
    expect_path("transpose", "a transpose of frames", transposed(copying(type), ROW, COLUMN));
    expect_path("transpose", "a turn", flipped(transposed(copying(type), SLICE, COLUMN), SLICE));
    expect_path("gather", "a pad", padding(type));
    expect_path("gather", "a take of slices", taking(type, SLICE));
    expect_path("gather", "a take of columns", taking(type, COLUMN));
}

static void expect_paths_of_arithmetic(DType type) {
    Kernel sum = adding(computing(PRIMITIVE_COPY, type));
    expect_path("pointwise", "a sum", sum);
    expect_path("pointwise", "a sum in float64", stored_as(in_float64(sum), DTYPE_F32));
    expect_path("gather", "a transposed sum", transposed(sum, ROW, COLUMN));
    if (!dtype_is_float(type) && dtype_size(type) <= 2)
        expect_path("packed", "a sum in the same type", stored_as(sum, type));
    expect_path("formula", "a mask", masking(sum));
    expect_path("formula", "a transposed mask", transposed(masking(sum), SLICE, COLUMN));
    expect_path("plain", "a sum into int64", stored_as(in_float64(sum), DTYPE_I64));
    const char *bin_path = !dtype_is_float(type) && dtype_size(type) <= 2 ? "halve" : "reduce";
    expect_path(bin_path, "a bin of columns", binning(type, COLUMN));
    expect_path(bin_path, "a bin of cubes", binning(type, SLICE));
}

static void expect_paths_of_resampling(DType type, int order) {
    expect_path("rows", "a shift of slices", resampling(type, order, SLICE, 1));
    expect_path("rows", "a rotation of slow axes", resampling(type, order, SLICE, 2));
    expect_path("plane", "a shift of columns", resampling(type, order, COLUMN, 1));
    expect_path("plane", "a rotation of frames", resampling(type, order, ROW, 2));
    expect_path("plane", "flip + rotate + add",
                adding(flipped(resampling(type, order, ROW, 2), COLUMN)));
    expect_path("volume", "an oblique rotation", resampling(type, order, SLICE, 3));
    expect_path("warp", "a warp of frames + add", adding(warping(type, order, 2, false)));
    expect_path("warp", "a warp of a volume", warping(type, order, 3, false));
    expect_path("warp", "a shift of each frame", warping(type, order, 2, true));
}

void ordinary_kernels_take_their_fast_paths(void **state) {
    (void)state;
    skip_without_cuda();
    for (DType type = 0; type < DTYPE_COUNT; type++) {
        expect_paths_of_moves(type);
        expect_paths_of_arithmetic(type);
        Kernel sum = adding(computing(PRIMITIVE_COPY, type));
        expect_paths_of_medians(sum, sum.recipe.working == DTYPE_F64);
        expect_paths_of_medians(copying(type), dtype_size(type) == 8);
        expect_paths_of_smoothing(type);
        expect_paths_of_sorting(type);
        expect_paths_of_resampling(type, 0);
        expect_paths_of_resampling(type, 1);
        expect_paths_of_resampling(type, 3);
        for (int axis = SLICE; axis < AXES; axis++)
            expect_path("prefilter", "a prefilter", prefiltering(type, axis));
    }
}

enum { MOST_PATHS = 5 };

static void expect_family_reaches(Family family, const char *const paths[MOST_PATHS]) {
    enum { LEAST_CASES = 5 };
    int taken[MOST_PATHS] = {0};
    for (int seed = 0; seed < USUAL_CASE_COUNT; seed++) {
        KernelCase made = kernel_case_make(family, seed);
        const char *path = path_on_card(&made.kernel, LARGE_CARD);
        kernel_case_free(&made);
        for (int i = 0; i < MOST_PATHS && paths[i]; i++)
            taken[i] += strcmp(path, paths[i]) == 0;
    }
    for (int i = 0; i < MOST_PATHS && paths[i]; i++)
        if (taken[i] < LEAST_CASES)
            fail_msg("only %d random kernels of family %d take the path '%s'", taken[i], family,
                     paths[i]);
}

void random_kernels_reach_every_path(void **state) {
    static const char *const paths[FAMILY_COUNT][MOST_PATHS] = {
        [FAMILY_MOVE] = {"move", "transpose", "pointwise", "gather"},
        [FAMILY_POINTWISE] = {"packed", "pointwise", "gather", "plain"},
        [FAMILY_FORMULA] = {"formula", "plain"},
        [FAMILY_TAKE] = {"gather"},
        [FAMILY_PREFILTER] = {"prefilter"},
        [FAMILY_SEPARABLE] = {"separable"},
        [FAMILY_LINE] = {"rows", "plane"},
        [FAMILY_PLANE] = {"rows", "plane"},
        [FAMILY_VOLUME] = {"volume"},
        [FAMILY_WARP] = {"warp"},
        [FAMILY_REDUCE] = {"halve", "reduce"},
        [FAMILY_MEDIAN] = {"slabs", "cube", "span", "sweep", "fill"},
        [FAMILY_SORT] = {"sort", "unsort"},
        [FAMILY_VOTE] = {"plain"}};
    (void)state;
    skip_without_cuda();
    for (Family family = 0; family < FAMILY_COUNT; family++)
        expect_family_reaches(family, paths[family]);
}

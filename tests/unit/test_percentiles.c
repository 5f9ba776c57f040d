// The percentile search gives what a sort gives, and what np.percentile gave, however the voxels
// are cut into blocks.
#include "src/execute/percentiles.h"
#include "tests/unit/kernel_dice.h"

#include <float.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

static const double PERCENTS[][2] = {{0, 100}, {0.1, 99.9}, {30, 62.5}, {50, 50}};

static Pool *pool;

static View row_of(void *data, DType type, int64_t count) {
    Shape shape = shape_make(1, &count);
    Box box = shape_box(&shape);
    return view_dense(data, type, &box);
}

// Counts the blocks last to first and all at once, since their order must not matter.
static void sweep(PercentileSearch *search, const View *row, int64_t block_voxels) {
    const int64_t tile[AXES] = {1, 1, 1, 1, 1, block_voxels};
    TaskGroup group = {0};
    Error error = {0};
    for (int64_t number = box_tile_count(&row->box, tile) - 1; number >= 0; number--) {
        Box box = box_tile(&row->box, tile, number);
        View block = view_part(row, &box);
        assert_true(percentile_search_count(search, &block, &group, &error));
    }
    assert_true(pool_wait(pool, &group, &error));
    percentile_search_narrow(search);
}

typedef struct {
    double value[2];
    int sweeps;
} Found;

static Found find(View row, const double percent[2], int64_t block_voxels) {
    PercentileSearch search;
    Error error = {0};
    Found found = {0};
    assert_true(percentile_search_open(&search, row.type, percent, pool, &error));
    for (; !percentile_search_is_done(&search); found.sweeps++)
        sweep(&search, &row, block_voxels);
    percentile_search_values(&search, found.value);
    percentile_search_close(&search);
    return found;
}

static double half_value(uint16_t bits) {
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    double size = exponent == 31  ? NAN
                  : exponent == 0 ? ldexp(fraction, -24)
                                  : ldexp(1024 + fraction, exponent - 25);
    return bits >> 15 ? -size : size;
}

static double voxel_at(const View *row, int64_t i) {
    const void *data = row->data;
    switch (row->type) {
    case DTYPE_U8: return ((const uint8_t *)data)[i];
    case DTYPE_I8: return ((const int8_t *)data)[i];
    case DTYPE_U16: return ((const uint16_t *)data)[i];
    case DTYPE_I16: return ((const int16_t *)data)[i];
    case DTYPE_U32: return ((const uint32_t *)data)[i];
    case DTYPE_I32: return ((const int32_t *)data)[i];
    case DTYPE_U64: return (double)((const uint64_t *)data)[i];
    case DTYPE_I64: return (double)((const int64_t *)data)[i];
    case DTYPE_F16: return half_value(((const uint16_t *)data)[i]);
    case DTYPE_F32: return ((const float *)data)[i];
    default: return ((const double *)data)[i];
    }
}

static int compare_values(const void *first, const void *second) {
    double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

// Returns how many voxels are finite, and so in `sorted`.
static int64_t sort_finite(const View *row, double *sorted) {
    int64_t count = 0;
    for (int64_t i = 0; i < box_voxels(&row->box); i++)
        if (isfinite(voxel_at(row, i)))
            sorted[count++] = voxel_at(row, i);
    qsort(sorted, (size_t)count, sizeof *sorted, compare_values);
    return count;
}

// A percentile that falls on a voxel, or between equal ones, must be exact.
static void check_value(double got, const double *sorted, int64_t count, double percent) {
    double position = (double)(count - 1) * (percent / 100);
    double below = sorted[(int64_t)floor(position)], above = sorted[(int64_t)ceil(position)];
    double expected = below + (above - below) * (position - floor(position));
    double slack = below == above ? 0 : 4 * DBL_EPSILON * fmax(fabs(below), fabs(above));
    if (!(fabs(got - expected) <= slack))
        fail_msg("percentile %g is %.17g, not %.17g", percent, got, expected);
}

static void check_against_sort(View row, int64_t block_voxels) {
    double *sorted = test_malloc((size_t)box_voxels(&row.box) * sizeof *sorted);
    int64_t count = sort_finite(&row, sorted);
    assert_true(count > 0);
    for (int i = 0; i < COUNT_OF(PERCENTS); i++) {
        Found found = find(row, PERCENTS[i], block_voxels);
        assert_int_equal(found.sweeps, (dtype_size(row.type) + 1) / 2);
        for (int end = 0; end < 2; end++)
            check_value(found.value[end], sorted, count, PERCENTS[i][end]);
    }
    test_free(sorted);
}

// Every voxel has the bits of `shared`, except that those of `varying` are random.
static void check_random_bits(DType type, uint64_t shared, uint64_t varying) {
    enum { VOXELS = 1001, BLOCK_VOXELS = 400 };
    size_t size = (size_t)dtype_size(type);
    char *data = test_malloc(VOXELS * size);
    Dice dice = dice_seeded(type);
    for (size_t i = 0; i < VOXELS; i++) {
        uint64_t bits = htole64(shared ^ (dice_bits(&dice) & varying));
        memcpy(data + i * size, &bits, size);
    }
    check_against_sort(row_of(data, type, VOXELS), BLOCK_VOXELS);
    test_free(data);
}

// Random bits include NaN and subnormal numbers.
static void every_type_agrees_with_a_sort(void **state) {
    (void)state;
    for (int type = 0; type < DTYPE_COUNT; type++)
        check_random_bits((DType)type, 0, UINT64_MAX);
}

// There are eight values, which only the last sweep can tell apart.
static void ties_agree_with_a_sort(void **state) {
    (void)state;
    for (int type = 0; type < DTYPE_COUNT; type++) {
        check_random_bits((DType)type, UINT64_C(0x4142434445464748), 7);
        check_random_bits((DType)type, UINT64_C(0xc1c2c3c4c5c6c7c8), 7);
    }
}

static void one_voxel_is_every_percentile(void **state) {
    (void)state;
    for (int type = 0; type < DTYPE_COUNT; type++) {
        void *voxel = memset(test_malloc(sizeof(double)), 0xc5, sizeof(double));
        check_against_sort(row_of(voxel, (DType)type, 1), 1);
        test_free(voxel);
    }
}

static void check_against_numpy(View row, double low, double high, const double expected[2]) {
    for (int64_t block_voxels = 1; block_voxels <= 16; block_voxels *= 4) {
        Found found = find(row, (double[]){low, high}, block_voxels);
        for (int end = 0; end < 2; end++)
            assert_true(fabs(found.value[end] - expected[end]) <= 1e-14 * fabs(expected[end]));
    }
}

// The expected values are those of np.percentile(np.float64(voxels), [low, high]).
static void integers_give_the_values_of_numpy(void **state) {
    (void)state;
    uint8_t bytes[] = {0, 255, 17, 3, 90, 90, 200};
    int32_t words[] = {-7, 100, 3, 3, 20, -120, 55};
    View unsigned_row = row_of(bytes, DTYPE_U8, 7), signed_row = row_of(words, DTYPE_I32, 7);
    check_against_numpy(unsigned_row, 0.1, 99.9,
                        (double[]){0.018000000000000002, 254.67000000000004});
    check_against_numpy(unsigned_row, 30, 62.5, (double[]){14.199999999999998, 90});
    check_against_numpy(signed_row, 0.1, 99.9, (double[]){-119.322, 99.73000000000003});
    check_against_numpy(signed_row, 30, 62.5, (double[]){0.9999999999999982, 15.75});
}

// The expected values are those of np.percentile for the seven finite voxels.
static void nan_and_infinities_are_left_out(void **state) {
    (void)state;
    uint16_t halves[] = {0x7e00, 0xb600, 0x6400, 0x7c00, 0x0010, 0xfb53,
                         0xfc00, 0x3800, 0x4740, 0xfe00, 0xc200};
    float floats[] = {NAN,       -0.375f, 1024,  INFINITY, 0x1p-20f, -60000,
                      -INFINITY, 0.5f,    7.25f, -NAN,     -3};
    double doubles[COUNT_OF(floats)];
    for (int i = 0; i < COUNT_OF(floats); i++)
        doubles[i] = floats[i];
    void *data[] = {halves, floats, doubles};
    for (int i = 0; i < COUNT_OF(data); i++) {
        View row = row_of(data[i], (DType)(DTYPE_F16 + i), COUNT_OF(floats));
        check_against_numpy(row, 0, 100, (double[]){-60000, 1024});
        check_against_numpy(row, 0.1, 99.9, (double[]){-59640.018, 1017.8995000000007});
        check_against_numpy(row, 30, 62.5, (double[]){-0.9000000000000005, 0.3750002384185791});
    }
}

static void no_finite_voxel_gives_zeros_after_one_sweep(void **state) {
    (void)state;
    double voxels[] = {NAN, INFINITY, -INFINITY};
    Found found = find(row_of(voxels, DTYPE_F64, 3), (double[]){1, 99}, 2);
    assert_true(found.value[0] == 0 && found.value[1] == 0);
    assert_int_equal(found.sweeps, 1);
}

// The voxels count down to 0, so a percentile equals its position in the sorted data, and would
// move if any voxel were missed or counted twice.
static void a_block_of_several_tasks_counts_each_voxel_once(void **state) {
    (void)state;
    enum { LARGEST = (2 << 20) + 4, VOXELS = LARGEST + 1 };
    float *voxels = test_malloc(VOXELS * sizeof *voxels);
    for (int i = 0; i < VOXELS; i++)
        voxels[i] = (float)(LARGEST - i);
    Found found = find(row_of(voxels, DTYPE_F32, VOXELS), (double[]){25, 75}, VOXELS);
    assert_true(found.value[0] == 0.25 * LARGEST && found.value[1] == 0.75 * LARGEST);
    test_free(voxels);
}

// Partial outputs store the progress as ten words, which later releases must read alike.
static void progress_keeps_its_stored_layout(void **state) {
    (void)state;
    uint32_t voxels[] = {0x70001, 0x50002, 0x50001, 0x90000, 0x50003};
    const uint64_t stored[] = {1, 5, 5, 5, 7, 9, 1, 2, 0, 0};
    View row = row_of(voxels, DTYPE_U32, 5);
    PercentileSearch search;
    Error error = {0};
    assert_true(percentile_search_open(&search, row.type, (double[]){30, 80}, pool, &error));
    sweep(&search, &row, 5);
    assert_int_equal(sizeof search.progress, sizeof stored);
    assert_memory_equal(&search.progress, stored, sizeof stored);
    percentile_search_close(&search);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_type_agrees_with_a_sort),
        cmocka_unit_test(ties_agree_with_a_sort),
        cmocka_unit_test(one_voxel_is_every_percentile),
        cmocka_unit_test(integers_give_the_values_of_numpy),
        cmocka_unit_test(nan_and_infinities_are_left_out),
        cmocka_unit_test(no_finite_voxel_gives_zeros_after_one_sweep),
        cmocka_unit_test(a_block_of_several_tasks_counts_each_voxel_once),
        cmocka_unit_test(progress_keeps_its_stored_layout)};
    Error error = {0};
    pool = pool_start(3, &error);
    int failures = pool ? cmocka_run_group_tests(tests, NULL, NULL) : 1;
    pool_stop(pool);
    return failures;
}

// The plans of jobs at full size, for a host with 16 cores and a GPU.
#include "src/plan/slab.h"
#include "tests/unit/plan_graphs.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define MIB (INT64_C(1) << 20)

static const Resources AMPLE = {.ranks = 1,
                                .threads = 16,
                                .on_device = true,
                                .host_bytes = 65536 * MIB,
                                .device_bytes = 40000 * MIB};
static const Resources TIGHT = {.ranks = 1,
                                .threads = 16,
                                .on_device = true,
                                .host_bytes = 256 * MIB,
                                .device_bytes = 256 * MIB};

static Draft draft;

static Shape volume(int64_t slices, int64_t side) {
    return shape_make(3, (int64_t[]){slices, side, side});
}

static int start_with(Shape shape, DType type, bool has_frame_chunks) {
    Shape frame = volume(1, shape.length[LAST_AXIS]);
    draft_start(&draft);
    return draft_dataset(&draft, shape, type, has_frame_chunks ? &frame : NULL);
}

static Plan plan_for(const Resources *resources) {
    Plan plan;
    assert_true(plan_make(&draft.graph, resources, &plan, &(Error){0}));
    for (const Pass *pass = plan.passes; pass < plan.passes + plan.pass_count; pass++) {
        assert_in_range(pass->host_bytes, 1, resources->host_bytes);
        assert_in_range(pass->device_bytes, 0, resources->device_bytes);
    }
    return plan;
}

static Plan main_job(Shape shape, const Resources *resources) {
    int input = start_with(shape, DTYPE_F32, false);
    int image = draft_dataset(&draft, volume(1, shape.length[LAST_AXIS]), DTYPE_F32, NULL);
    draft_add(&draft, draft_rotate_slices(&draft, input, 30), image);
    return plan_for(resources);
}

static void the_main_job_streams_whole_slices_through_little_memory(void **state) {
    (void)state;
    Plan plan = main_job(volume(1024, 1024), &AMPLE);
    assert_int_equal(plan.pass_count, 1);
    assert_int_equal(plan.passes->block[4] * plan.passes->block[5], 1024 * 1024);
    assert_true(plan.passes->block_count >= 64 && plan.passes->slots >= 4);
    assert_true(plan.passes->host_bytes <= 256 * MIB && plan.amplification < 1.02);
    plan_free(&plan);
}

static void a_small_file_is_one_block(void **state) {
    (void)state;
    Plan plan = main_job(volume(64, 64), &AMPLE);
    assert_true(plan.pass_count == 1 && plan.passes->block_count == 1);
    plan_free(&plan);
}

static void a_reslice_of_frames_decodes_each_once(void **state) {
    (void)state;
    for (int64_t slices = 1024; slices <= 10240; slices *= 10) {
        draft_transpose(&draft, start_with(volume(slices, 1024), DTYPE_U16, true), 3, 4);
        draft_chunk_output(&draft, volume(1, 1024));
        Plan plan = plan_for(&TIGHT);
        assert_int_equal(plan.pass_count, 2);
        assert_float_equal(plan.amplification, 2, 1e-3);
        assert_true(plan.passes[0].slots >= 3 && plan.passes[1].slots >= 3);
        plan_free(&plan);
    }
}

static void any_rotation_of_frames_reads_at_most_three_volumes(void **state) {
    (void)state;
    static const double directions[][3] = {{1, 1, 1}, {1, 2, 3}, {0, 0, 1}, {0, 1, 1}};
    for (int i = 0; i < COUNT_OF(directions); i++)
        for (int degrees = 5; degrees < 180; degrees += 25)
            for (int64_t slices = 1024; slices <= 10240; slices *= 10) {
                int input = start_with(volume(slices, 1024), DTYPE_U16, true);
                draft_rotate(&draft, input, directions[i], degrees);
                Plan plan = plan_for(&TIGHT);
                assert_true(plan.amplification <= 3);
                plan_free(&plan);
            }
}

static void a_sum_over_frames_decodes_each_once(void **state) {
    (void)state;
    int input = start_with(volume(1024, 1024), DTYPE_U16, true);
    draft_sum(&draft, draft_sum(&draft, input, 3, 32), 3, 32);
    Plan plan = plan_for(&TIGHT);
    assert_true(plan.amplification < 1.2);
    plan_free(&plan);
}

static void scattered_frames_are_taken_without_those_between(void **state) {
    (void)state;
    static const int64_t indices[] = {1000, 3, 700, 20, 512, 90, 800, 300};
    int input = start_with(volume(1024, 1024), DTYPE_U16, true);
    draft_take(&draft, input, 3, indices, COUNT_OF(indices));
    Plan plan = plan_for(&AMPLE);
    assert_float_equal(plan.amplification, COUNT_OF(indices) / 1024.0, 1e-4);
    plan_free(&plan);
}

static void a_chain_too_long_for_one_pass_is_cut(void **state) {
    (void)state;
    int node = start_with(volume(4, 32), DTYPE_F32, false);
    for (int i = 0; i < MAX_TERMS + 10; i++)
        node = draft_copy(&draft, node);
    Plan plan = plan_for(&AMPLE);
    assert_int_equal(plan.pass_count, 2);
    plan_free(&plan);
}

static void thousands_of_ranks_get_even_slabs_and_no_more_memory(void **state) {
    (void)state;
    Resources cluster = AMPLE;
    cluster.ranks = 4096;
    for (int64_t slices = 60001; slices < 7000000; slices *= 10) {
        Plan plan = main_job(volume(slices, 2048), &cluster);
        assert_true(slab_imbalance(plan.passes, cluster.ranks) <= 1.1);
        assert_true(plan.passes->host_bytes <= 1024 * MIB);
        plan_free(&plan);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_main_job_streams_whole_slices_through_little_memory),
        cmocka_unit_test(a_small_file_is_one_block),
        cmocka_unit_test(a_reslice_of_frames_decodes_each_once),
        cmocka_unit_test(any_rotation_of_frames_reads_at_most_three_volumes),
        cmocka_unit_test(a_sum_over_frames_decodes_each_once),
        cmocka_unit_test(scattered_frames_are_taken_without_those_between),
        cmocka_unit_test(a_chain_too_long_for_one_pass_is_cut),
        cmocka_unit_test(thousands_of_ranks_get_even_slabs_and_no_more_memory)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

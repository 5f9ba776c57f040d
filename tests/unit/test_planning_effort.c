// The planner's own work is bounded for any job, and a plan made in haste is still a sound one.
#include "src/plan/tuning.h"
#include "tests/unit/plan_graphs.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define MIB (INT64_C(1) << 20)

// A search ends a little past its limit, since it finishes pricing the plan that it is at.
enum { MOST_VISITS = (THOROUGH_VISITS + QUICK_VISITS + POLISH_VISITS + FINAL_VISITS) / 10 * 11 };

static const Resources RESOURCES = {
    .ranks = 1, .threads = 8, .host_bytes = 256 * MIB, .device_bytes = 256 * MIB};
static const double OBLIQUE[] = {1, 2, 3};

static Draft draft;

static int start_with_cubic_chunks(void) {
    Shape chunk = shape_make(3, (int64_t[]){64, 64, 64});
    draft_start(&draft);
    return draft_dataset(&draft, shape_make(3, (int64_t[]){512, 512, 512}), DTYPE_F32, &chunk);
}

static Plan plan_within_limits(void) {
    Plan plan;
    assert_true(plan_make(&draft.graph, &RESOURCES, &plan, &(Error){0}));
    assert_in_range(plan.visits, 1, MOST_VISITS);
    for (const Pass *pass = plan.passes; pass < plan.passes + plan.pass_count; pass++) {
        assert_in_range(pass->slots, 1, 6);
        assert_in_range(pass->host_bytes, 1, RESOURCES.host_bytes);
    }
    return plan;
}

static void an_ordinary_job_is_far_from_every_limit(void **state) {
    (void)state;
    draft_rotate(&draft, start_with_cubic_chunks(), OBLIQUE, 30);
    Plan plan = plan_within_limits();
    assert_true(plan.visits < THOROUGH_VISITS / 5);
    plan_free(&plan);
}

static void a_sum_of_many_rotated_sources_reads_each_a_few_times(void **state) {
    (void)state;
    enum { SOURCES = 100 };
    int input = start_with_cubic_chunks(), sum = input;
    for (int i = 0; i < SOURCES; i++) {
        int source = draft_rotate_slices(&draft, input, 1 + 5 * i);
        sum = draft_copy(&draft, sum);
        draft_add(&draft, sum, source);
    }
    Plan plan = plan_within_limits();
    assert_true(plan.amplification < 3 * SOURCES);
    plan_free(&plan);
}

static void a_chain_of_percentiles_is_not_computed_again_for_each(void **state) {
    (void)state;
    enum { STEPS = 100, SWEEPS = 2 };
    int node = start_with_cubic_chunks();
    for (int i = 0; i < STEPS; i++) {
        int ranked = node;
        node = draft_copy(&draft, ranked);
        draft.nodes[node].stage.percentiles.node = ranked;
    }
    Plan plan = plan_within_limits();
    assert_true(plan.amplification < STEPS * (SWEEPS + 1) + 2);
    plan_free(&plan);
}

static void a_long_chain_of_cheap_stages_keeps_few_scratch_files(void **state) {
    (void)state;
    enum { STAGES = DRAFT_NODES - 1 };
    int node = start_with_cubic_chunks();
    for (int i = 0; i < STAGES; i++)
        node = draft_copy(&draft, node);
    Plan plan = plan_within_limits();
    assert_in_range(plan.pass_count, STAGES / MAX_TERMS, STAGES / 10);
    plan_free(&plan);
}

// Ranks plan on their own, so they must run out of work at the same point.
static void a_search_that_is_cut_short_gives_the_same_plan_each_time(void **state) {
    (void)state;
    int node = start_with_cubic_chunks();
    for (int i = 0; i < 40; i++)
        node = draft_rotate(&draft, node, OBLIQUE, 11 + 5 * i);
    Plan one = plan_within_limits(), other = plan_within_limits();
    assert_true(one.visits > THOROUGH_VISITS);
    assert_int_equal(one.pass_count, other.pass_count);
    for (int i = 0; i < one.pass_count; i++) {
        assert_int_equal(pass_root(&one.passes[i]), pass_root(&other.passes[i]));
        assert_memory_equal(one.passes[i].block, other.passes[i].block, sizeof one.passes->block);
    }
    plan_free(&one);
    plan_free(&other);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_ordinary_job_is_far_from_every_limit),
        cmocka_unit_test(a_sum_of_many_rotated_sources_reads_each_a_few_times),
        cmocka_unit_test(a_chain_of_percentiles_is_not_computed_again_for_each),
        cmocka_unit_test(a_long_chain_of_cheap_stages_keeps_few_scratch_files),
        cmocka_unit_test(a_search_that_is_cut_short_gives_the_same_plan_each_time)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "src/plan/plan.h"

#include "src/plan/scratch.h"
#include "src/plan/tuning.h"
#include "src/plan/waves.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

// Rounded up, in a form that run.host_memory takes.
static Text budget_text(double bytes) {
    bool is_large = bytes > (16 << 20);
    Text budget;
    snprintf(budget.text, sizeof budget.text, "%.0f%s", ceil(bytes / (is_large ? 1 << 20 : 1024)),
             is_large ? "MiB" : "KiB");
    return budget;
}

// Says what the least budgets would be. Every node that can be stored must be, so that each pass is
// at most one stage and needs the least memory.
static bool refuse_budgets(Candidates *candidates, Error *error) {
    double host = 0, device = 0;
    for (int candidate = 0; candidate < candidates->count; candidate++) {
        Pass pass = candidate_pass(candidates, candidate);
        PassMemory least = pass_least_memory(&candidates->planner, &pass);
        host = fmax(host, pass_memory_least_host(&least));
        device = fmax(device, least.slot_device);
    }
    const Resources *has = candidates->planner.resources;
    bool lacks_host = host > (double)has->host_bytes;
    if (lacks_host && device > 0 && device > (double)has->device_bytes)
        return error_refuse(error,
                            "the host budget of %s and the device budget of %s are too small for "
                            "this job; the least that would do is run.host_memory = \"%s\" and "
                            "run.device_memory = \"%s\", and more is faster",
                            size_text(has->host_bytes).text, size_text(has->device_bytes).text,
                            budget_text(host).text, budget_text(device).text);
    const char *side = lacks_host ? "host" : "device";
    return error_refuse(error,
                        "the %s budget of %s is too small for this job; the least that would do "
                        "is run.%s_memory = \"%s\", and more is faster",
                        side, size_text(lacks_host ? has->host_bytes : has->device_bytes).text,
                        side, budget_text(lacks_host ? host : device).text);
}

static bool plan_add_pass(Plan *plan, Candidates *candidates, int candidate, int pass_count,
                          Error *error) {
    const Planner *planner = &candidates->planner;
    Pass pass = candidate_pass(candidates, candidate);
    BlockChoice choice;
    Term *terms = arena_new(&plan->arena, (size_t)pass.term_count, sizeof *terms, error);
    if (!terms || !candidate_final_block(candidates, candidate, &pass, pass_count, &choice, error))
        return false;
    pass.terms = memcpy(terms, pass.terms, (size_t)pass.term_count * sizeof *terms);
    PassMemory memory = pass_set_block(planner, &pass, choice.block);
    pass_set_slots(planner, &pass, choice.cost.slots);
    pass_choose_waves(planner, &pass);
    int samples = pass_affordable_samples(&pass, FINAL_VISITS / pass_count, FINAL_SAMPLES);
    Cost cost = pass_final_cost(planner, &pass, &memory, samples);
    candidates->visits += pass_cost_visits(&pass, samples);
    pass.bytes_read = cost.bytes_read;
    pass.stored_bytes_read = cost.stored_bytes_read;
    plan->amplification += cost.bytes_read / plan->input_bytes;
    plan->passes[plan->pass_count++] = pass;
    return true;
}

static int64_t bytes_within_limit(double bytes) {
    return bytes < (double)INT64_MAX ? (int64_t)bytes : INT64_MAX;
}

static int64_t plan_scratch_bytes(const Plan *plan, const Graph *graph) {
    double bytes = 0;
    for (const Pass *pass = plan->passes; pass < plan->passes + plan->pass_count; pass++)
        bytes += pass_scratch_bytes(graph, pass);
    return bytes_within_limit(bytes);
}

static bool plan_with_penalty(Plan *plan, Candidates *candidates, double read_penalty,
                              Error *error) {
    const Graph *graph = candidates->planner.graph;
    *plan = (Plan){.input_bytes = fmax(1, graph_input_bytes(graph))};
    PlanCost total;
    if (!scratch_choose(candidates, read_penalty, &total, error))
        return false;
    if (isinf(total.seconds))
        return refuse_budgets(candidates, error);
    int pass_count = 0;
    for (int candidate = 0; candidate < candidates->count; candidate++)
        pass_count += candidate_runs(candidates, candidate);
    plan->passes = arena_new(&plan->arena, (size_t)pass_count, sizeof(Pass), error);
    if (!plan->passes)
        return false;
    for (int candidate = 0; candidate < candidates->count; candidate++)
        if (candidate_runs(candidates, candidate) &&
            !plan_add_pass(plan, candidates, candidate, pass_count, error))
            return false;
    plan->scratch_bytes = plan_scratch_bytes(plan, graph);
    return true;
}

// Grades how much a plan reads. It is 0 within AMPLIFICATION_LIMIT, 1 if the plan keeps to that
// only when bytes are counted before decoding, and otherwise 2.
static int plan_excess(const Plan *plan) {
    double stored = 0;
    for (int i = 0; i < plan->pass_count; i++)
        stored += plan->passes[i].stored_bytes_read;
    if (plan->amplification <= AMPLIFICATION_LIMIT * (1 + 1e-9))
        return 0;
    return stored <= AMPLIFICATION_LIMIT * plan->input_bytes ? 1 : 2;
}

// Plans again with ever higher penalties on reading, until a plan keeps to the limit. If none does
// better, the fastest plan stays.
static bool plan_limit_reading(Plan *plan, Candidates *candidates, Error *error) {
    static const double penalties[] = READ_PENALTIES;
    for (int i = 0;
         i < COUNT_OF(penalties) && plan_excess(plan) > 0 && candidates->visits < THOROUGH_VISITS;
         i++) {
        Plan other;
        bool is_made = plan_with_penalty(&other, candidates, penalties[i], error);
        if (is_made && plan_excess(&other) < plan_excess(plan)) {
            plan_free(plan);
            *plan = other;
        } else {
            plan_free(&other);
        }
        if (!is_made)
            return false;
    }
    return true;
}

static bool plan_array(const Graph *graph, const Resources *resources, Plan *plan, Error *error) {
    *plan = (Plan){0};
    Candidates candidates;
    bool is_made = candidates_open(&candidates, graph, resources, error) &&
                   plan_with_penalty(plan, &candidates, 0, error) &&
                   plan_limit_reading(plan, &candidates, error);
    plan->visits = candidates.visits;
    candidates_close(&candidates);
    return is_made;
}

// Appends the passes of an array that is made of a by-product. That counts as scratch, and not as
// input.
static bool plan_append(Plan *plan, const Plan *more, Error *error) {
    size_t count = (size_t)plan->pass_count;
    Pass *passes = arena_new(&plan->arena, count + (size_t)more->pass_count, sizeof(Pass), error);
    if (!passes)
        return false;
    plan->passes = memcpy(passes, plan->passes, count * sizeof(Pass));
    for (const Pass *pass = more->passes; pass < more->passes + more->pass_count; pass++) {
        Term *terms = arena_new(&plan->arena, (size_t)pass->term_count, sizeof(Term), error);
        if (!terms)
            return false;
        Pass *added = &passes[plan->pass_count++];
        *added = *pass;
        added->terms = memcpy(terms, pass->terms, (size_t)pass->term_count * sizeof(Term));
    }
    double bytes_read =
        plan->amplification * plan->input_bytes + more->amplification * more->input_bytes;
    double scratch_bytes =
        (double)plan->scratch_bytes + (double)more->scratch_bytes + more->input_bytes;
    plan->scratch_bytes = bytes_within_limit(scratch_bytes);
    plan->amplification = bytes_read / plan->input_bytes;
    plan->visits += more->visits;
    return true;
}

bool plan_make(const Graph *graph, const Resources *resources, Plan *plan, Error *error) {
    bool is_made = plan_array(graph, resources, plan, error);
    for (; is_made && graph->by_product; graph = graph->next) {
        Plan more;
        is_made =
            plan_array(graph->next, resources, &more, error) && plan_append(plan, &more, error);
        plan_free(&more);
    }
    return is_made;
}

void plan_free(Plan *plan) {
    arena_free(&plan->arena);
    *plan = (Plan){0};
}

const Graph *graph_next_input(const Graph *graph) {
    while (graph->by_product)
        graph = graph->next;
    return graph->next;
}

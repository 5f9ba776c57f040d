#include "src/plan/part_kernels.h"

#include "kernels/bits.h"

// One stage of a chain, with what a part gives it.
typedef struct {
    const Stage *stage;
    int axis;
    View source;      // At the stage's source indices.
    Kernel completed; // The stage's usual kernel, over all the groups that the part completes.
    const Buffer *totals;
} ChainStage;

static Box box_along(Box box, int axis, Interval interval) {
    box_set_interval(&box, axis, interval);
    return box;
}

// What the part holds of some groups.
static View groups_source(const ChainStage *at, Interval groups) {
    int64_t factor = at->stage->recipe.reduce.factor[at->axis];
    Interval held = interval_within(box_interval(&at->source.box, at->axis), groups.first * factor,
                                    (groups.last + 1) * factor - 1);
    Box box = box_along(at->source.box, at->axis, held);
    return view_part(&at->source, &box);
}

static View group_totals(const ChainStage *at, int64_t group) {
    Box box = box_along(at->source.box, at->axis, (Interval){group, group});
    return buffer_view(at->totals, DTYPE_F64, &box);
}

// Takes what the part holds of one group into the running totals. A kernel reads a group from its
// first index on, so those voxels are presented as if they stood there.
static Kernel kernel_of_running_totals(const ChainStage *at, int64_t group) {
    Kernel kernel = {.recipe = {.primitive = at->stage->recipe.primitive,
                                .reduce = at->stage->recipe.reduce,
                                .working = DTYPE_F64,
                                .nan_bits = dtype_nan_bits(DTYPE_F64)},
                     .target = group_totals(at, group),
                     .source = groups_source(at, (Interval){group, group})};
    Reduce *reduce = &kernel.recipe.reduce;
    int64_t group_start = group * reduce->factor[at->axis];
    reduce->divisor = 1;
    reduce->adds_to_target = kernel.source.box.start[at->axis] > group_start;
    kernel.source.box.start[at->axis] = group_start;
    return kernel;
}

// Only a chain's last stage may have operands, and it completes one group, so they need no cutting.
static Kernel kernel_of_whole_groups(const ChainStage *at, Interval groups) {
    Kernel kernel = at->completed;
    Box target = box_along(kernel.target.box, at->axis, groups);
    kernel.target = view_part(&kernel.target, &target);
    kernel.source = groups_source(at, groups);
    return kernel;
}

// The stage's own divisor, ops and store, applied to a group's totals as to a group of one.
static Kernel kernel_of_finished_totals(const ChainStage *at, int64_t group) {
    Kernel kernel = kernel_of_whole_groups(at, (Interval){group, group});
    kernel.recipe.reduce.factor[at->axis] = 1;
    kernel.source = group_totals(at, group);
    return kernel;
}

static int chain_stage_kernels(const ChainStage *at, Kernel kernels[MAX_PART_KERNELS]) {
    int64_t factor = at->stage->recipe.reduce.factor[at->axis];
    Interval taken = box_interval(&at->source.box, at->axis);
    Interval groups = groups_completed(at->stage, at->axis, taken);
    int count = 0;
    if (taken.first % factor != 0) {
        kernels[count++] = kernel_of_running_totals(at, groups.first);
        if (interval_is_empty(groups))
            return count;
        kernels[count++] = kernel_of_finished_totals(at, groups.first++);
    }
    if (!interval_is_empty(groups))
        kernels[count++] = kernel_of_whole_groups(at, groups);
    if (taken.last / factor > groups.last)
        kernels[count++] = kernel_of_running_totals(at, groups.last + 1);
    return count;
}

int part_kernels(const Graph *graph, const Pass *pass, const Part *part, int term,
                 const View *views, const Buffer *totals, Kernel kernels[MAX_PART_KERNELS]) {
    bool has_target = box_voxels(&views[term].box) > 0;
    Kernel completed = {0};
    if (has_target)
        completed = pass_kernel(graph, pass, term, views);
    if (!term_is_in_chain(pass, term)) {
        kernels[0] = completed;
        return has_target ? 1 : 0;
    }

    const View *source = &views[term_source(pass, term)];
    const Box *taken = term == pass->chain.first ? &part->source : &source->box;
    if (box_voxels(taken) == 0)
        return 0;
    const Stage *stage = &graph->nodes[pass->terms[term].node].stage;
    ChainStage at = {.stage = stage,
                     .axis = pass->chain.axis,
                     .source = map_view(&stage->input[INPUT_SOURCE].map, source, taken),
                     .completed = completed,
                     .totals = totals};
    return chain_stage_kernels(&at, kernels);
}

#include "src/execute/rescale_range.h"

#include "src/steps/number.h"

#include <float.h>
#include <math.h>

// The stage has two ops that wait for values: one subtracts the range's start, and the next divides
// by its width. If the width does not suit float32, the stage computes in float64. That changes no
// node's type, so the plan still holds.
static bool set_ops(Stage *stage, const double range[2], Error *error) {
    Recipe *recipe = &stage->recipe;
    double width = fmax(range[1] - range[0], 0);
    if (!isfinite(width))
        return error_fail(error,
                          "rescale's percentiles, %g and %g, are further apart than float64 can "
                          "hold; divide by 2 first",
                          range[0], range[1]);
    if (!number_suits_float32(width))
        recipe->working = DTYPE_F64;
    // In place of a width of zero, the smallest positive number takes every voxel
    // above the percentiles to the top of the output's range.
    double least = recipe->working == DTYPE_F32 ? FLT_TRUE_MIN : DBL_TRUE_MIN;
    Op *ops = &recipe->op[stage->percentiles.first_op];
    ops[0].value = range[0];
    ops[1].value = fmax(width, least);
    return true;
}

bool rescale_range_set(Stage *stage, const PercentileSearch *search, const char *input_file,
                       Warnings *warnings, Error *error) {
    double *range = stage->percentiles.used->bound;
    percentile_search_values(search, range);
    if (range[1] <= range[0] && search->progress.finite_voxels > 0)
        warnings_add(
            warnings,
            "%s: rescale's percentiles %g and %g are both %g, so the result only shows which "
            "voxels lie above that; for sparse data widen 'percentiles', or give 'from'",
            input_file, search->percent[0], search->percent[1], range[0]);
    return set_ops(stage, range, error);
}

static bool range_recall(const Percentiles *percentiles, DType type, const Ranks *ranks,
                         OutputWriter *output, Pool *pool, Error *error) {
    PercentileSearch search;
    bool ok = percentile_search_open(&search, type, percentiles->percent, pool, error);
    ok = ranks_agree(ranks, ok, error) &&
         percentile_search_resume(&search, ranks, output, percentiles->serial, error);
    if (ok && percentile_search_is_done(&search))
        percentile_search_values(&search, percentiles->used->bound);
    percentile_search_close(&search);
    return ok;
}

bool rescale_ranges_recall(const Graph *graph, const Ranks *ranks, OutputWriter *output, Pool *pool,
                           Error *error) {
    for (const Node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        const Percentiles *percentiles = &node->stage.percentiles;
        if (node->kind == NODE_STAGE && percentiles->node != NO_NODE &&
            !range_recall(percentiles, graph->nodes[percentiles->node].type, ranks, output, pool,
                          error))
            return false;
    }
    return true;
}

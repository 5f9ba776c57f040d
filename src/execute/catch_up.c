#include "src/execute/catch_up.h"

#include "core/box_list.h"

// Lists the boxes of the output that are stored, while their by-product is not.
static bool find_lacking(const PassRun *run, const Resumed *output, BoxList *lacking,
                         Error *error) {
    const Graph *graph = run->needs.graph;
    const Resumed *stored = writer_resumed(run->by_product);
    for (int64_t i = 0; i < output->count; i++) {
        Box box = by_product_box(graph, output->boxes[i]);
        if (!box_list_add_around(lacking, &box, stored->boxes, (size_t)stored->count, error))
            return false;
    }
    for (size_t i = 0; i < lacking->count; i++)
        lacking->boxes[i] = by_product_source(graph, lacking->boxes[i]);
    return true;
}

static bool drop_block(void *context, const View *block, TaskGroup *group, Error *error) {
    (void)context, (void)block, (void)group, (void)error;
    return true;
}

bool catch_up_by_product(PassRun run, PipelineSettings settings, Error *error) {
    Pass unencoded = *run.needs.pass;
    unencoded.encoding = (DeviceEncoding){0};
    BoxList lacking = {0}, others = {0};
    bool ok = find_lacking(&run, settings.resumed, &lacking, error) &&
              box_list_add_around(&others, &unencoded.whole, lacking.boxes, lacking.count, error);
    ok = ranks_agree(settings.ranks, ok, error);
    if (ok && lacking.count > 0) {
        Resumed left_out = {.boxes = others.boxes, .count = (int64_t)others.count};
        settings.resumed = &left_out;
        run.needs.pass = &unencoded;
        run.consumer = (BlockConsumer){.phase = PHASE_WRITE, .start = drop_block};
        PassCounts counts;
        ok = pipeline_run(&run, &settings, &counts, error);
    }
    box_list_free(&lacking);
    box_list_free(&others);
    return ok;
}

#include "src/execute/by_product.h"

#include "core/box_list.h"

#include <string.h>

static View host_view(const PassRun *run, int slot, const Box *block) {
    const Graph *graph = run->needs.graph;
    char *data = workspace_by_product_host(&run->context->workspace, &run->needs, slot);
    Box box = by_product_box(graph, *block);
    return view_dense(data, graph_output(graph)->type, &box);
}

bool by_product_compute(const PassRun *run, int slot, const View *block, Error *error) {
    if (!run->by_product)
        return true;
    const Graph *graph = run->needs.graph;
    const Workspace *space = &run->context->workspace;
    View host = host_view(run, slot, &block->box);
    int64_t bytes = box_voxels(&host.box) * dtype_size(host.type);
    if (bytes == 0)
        return true;
    if (run->context->poisons)
        memset(host.data, POISON_BYTE, (size_t)bytes);

    const Buffer *buffer = workspace_by_product_buffer(space, &run->needs, slot);
    Box binned = by_product_source(graph, host.box);
    Kernel kernel = {.recipe = *graph->by_product,
                     .target = buffer ? buffer_view(buffer, host.type, &host.box) : host,
                     .source = view_part(block, &binned)};
    Queue *queue = space->queues[slot];
    context_account(run->context, PHASE_KERNEL, 0,
                    bytes + box_voxels(&binned) * dtype_size(host.type));
    context_account(run->context, PHASE_DOWNLOAD, 0, buffer ? bytes : 0);
    return space->backend->launch(queue, &kernel, error) &&
           (!buffer || space->backend->download(queue, &host, buffer, error));
}

bool by_product_store(const PassRun *run, int slot, const Box *block, TaskGroup *group,
                      Error *error) {
    if (!run->by_product)
        return true;
    View host = host_view(run, slot, block);
    return writer_start(run->by_product, &host, group, error);
}

// A journal must not list a voxel twice.
bool by_product_record(const PassRun *run, const Box *block, Error *error) {
    if (!run->by_product)
        return true;
    const Resumed *resumed = writer_resumed(run->by_product);
    Box box = by_product_box(run->needs.graph, *block);
    BoxList fresh = {0};
    bool ok = box_list_add_around(&fresh, &box, resumed->boxes, (size_t)resumed->count, error);
    for (size_t i = 0; ok && i < fresh.count; i++)
        ok = writer_record(run->by_product, &fresh.boxes[i], &(Losses){0}, error);
    box_list_free(&fresh);
    return ok;
}

#include "src/execute/device_arrays.h"

#include "src/execute/call.h"
#include "src/execute/rescale_range.h"
#include "src/plan/terms.h"

#include <stdlib.h>

// Where a node lies while it is needed.
typedef struct {
    int last_user;         // The last node that reads it, or 0 if the output does not depend on it.
    bool is_ranked;        // Its percentiles are wanted, for which it must lie in rows.
    int64_t offset, bytes; // Within the scratch memory. A caller's array takes none.
    Buffer buffer;
    View view;
} NodeHome;

typedef struct {
    NodeHome *homes; // By node.
    int64_t bytes;   // The counts for percentiles, if there are any, come first.
} ScratchLayout;

// Returns whether any node is ranked.
static bool find_last_users(const Graph *graph, NodeHome *homes) {
    bool has_ranked = false;
    homes[graph->node_count - 1].last_user = graph->node_count;
    for (int user = graph->node_count - 1; user > 0; user--) {
        Node *node = &graph->nodes[user];
        if (node->kind != NODE_STAGE || homes[user].last_user == 0)
            continue;
        int *references[MAX_REFERENCES];
        for (int i = node_references(node, references) - 1; i >= 0; i--)
            if (homes[*references[i]].last_user == 0)
                homes[*references[i]].last_user = user;
        if (node->stage.percentiles.node != NO_NODE)
            has_ranked = homes[node->stage.percentiles.node].is_ranked = true;
    }
    return has_ranked;
}

// The lowest offset, from `least` on, at which a node overlaps no earlier one that is still needed.
static int64_t first_free_offset(const NodeHome *homes, int node, int64_t least) {
    int64_t offset = least;
    for (int other = 0; other < node; other++) {
        const NodeHome *home = &homes[other];
        if (home->last_user >= node && home->offset < offset + homes[node].bytes &&
            offset < home->offset + home->bytes) {
            offset = home->offset + home->bytes;
            other = -1;
        }
    }
    return offset;
}

static bool lay_out(const Graph *graph, ScratchLayout *layout, Error *error) {
    NodeHome *homes = layout->homes = memory_new((size_t)graph->node_count, sizeof *homes, error);
    if (!homes)
        return false;
    int64_t least = find_last_users(graph, homes) ? digit_counts_bytes(MOST_PREFIXES) : 0;
    layout->bytes = least;
    for (int number = 0; number < graph->node_count - 1; number++) {
        const Node *node = &graph->nodes[number];
        NodeHome *home = &homes[number];
        if (home->last_user == 0 || (node->kind == NODE_DATASET && !home->is_ranked))
            continue;
        home->buffer.layout = buffer_layout(node->type, node->shape.length);
        home->buffer.pitch = round_up(home->buffer.layout.row_bytes, PITCH_UNIT);
        home->bytes = buffer_layout_bytes(&home->buffer.layout);
        home->offset = first_free_offset(homes, number, least);
        layout->bytes = max_i64(layout->bytes, home->offset + home->bytes);
    }
    return true;
}

bool device_arrays_scratch_bytes(const Graph *graph, int64_t *bytes, Error *error) {
    ScratchLayout layout = {0};
    bool ok = lay_out(graph, &layout, error);
    free(layout.homes);
    *bytes = layout.bytes;
    return ok;
}

// The device counts in 32 bits, so it takes a few rows at a time.
static bool count_rows(const DeviceArrays *arrays, const NodeHome *home, PercentileSearch *search,
                       uint32_t *counts, Error *error) {
    BufferLayout rows = buffer_rows(&home->buffer, search->type, &home->view.box);
    DigitCounting counting = {.query = percentile_search_consumer(search).query,
                              .pitch = home->buffer.pitch,
                              .row_voxels = rows.row_bytes / dtype_size(search->type),
                              .voxel_bytes = dtype_size(search->type),
                              .scratch = (uint32_t *)arrays->scratch,
                              .counts = counts};
    int64_t most_rows = UINT32_MAX / counting.row_voxels;
    if (most_rows == 0)
        return error_refuse(error, "percentiles on a GPU need a last axis under 2^32 voxels long; "
                                   "reshape the array");
    for (int64_t row = 0; row < rows.rows; row += most_rows) {
        bool idle = false;
        counting.rows = home->buffer.data + row * counting.pitch;
        counting.row_count = min_i64(most_rows, rows.rows - row);
        if (!arrays->backend->count_digits(arrays->queue, &counting, error) ||
            !arrays->backend->poll(arrays->queue, true, &idle, &(QueueTotals){0}, error))
            return false;
        percentile_search_add(search, counts);
    }
    return true;
}

static bool rank_node(const Graph *graph, const DeviceArrays *arrays, const NodeHome *home,
                      Stage *stage, Error *error) {
    PercentileSearch search;
    uint32_t *counts = NULL;
    bool ok =
        percentile_search_open(&search, home->view.type, stage->percentiles.percent, NULL, error) &&
        (counts = memory_new((size_t)digit_counts_bytes(MOST_PREFIXES), 1, error));
    while (ok && !percentile_search_is_done(&search))
        if ((ok = count_rows(arrays, home, &search, counts, error)))
            percentile_search_narrow(&search);
    ok = ok && rescale_range_set(stage, &search, graph->datasets[0]->file, arrays->warnings, error);
    free(counts);
    percentile_search_close(&search);
    return ok;
}

// The stage is described as a pass whose other terms are its inputs. Its losses are not counted,
// since nobody waits for them.
static Kernel whole_kernel(const Graph *graph, const NodeHome *homes, int node) {
    const Stage *stage = &graph->nodes[node].stage;
    Term term = {.node = node, .input_count = stage->input_count};
    View views[1 + MAX_INPUTS] = {homes[node].view};
    for (int i = 0; i < stage->input_count; i++) {
        term.input[i] = 1 + i;
        views[1 + i] = homes[stage->input[i].node].view;
    }
    Kernel kernel = pass_kernel(graph, &(Pass){.graph = graph, .terms = &term}, 0, views);
    kernel.recipe.counts_losses = false;
    return kernel;
}

static bool compute_stage(Graph *graph, const DeviceArrays *arrays, const NodeHome *homes, int node,
                          Error *error) {
    Stage *stage = &graph->nodes[node].stage;
    const NodeHome *source = &homes[stage->input[INPUT_SOURCE].node];
    CallSite site = {arrays->backend, arrays->queue, arrays->device, &source->buffer, source->view};
    if ((stage->call && !call_run(stage->call, &site, &(QueueTotals){0}, error)) ||
        (stage->percentiles.node != NO_NODE &&
         !rank_node(graph, arrays, &homes[stage->percentiles.node], stage, error)))
        return false;
    Kernel kernel = whole_kernel(graph, homes, node);
    return arrays->backend->launch(arrays->queue, &kernel, error);
}

static bool make_node(Graph *graph, const DeviceArrays *arrays, NodeHome *homes, int number,
                      Error *error) {
    const Node *node = &graph->nodes[number];
    NodeHome *home = &homes[number];
    Box whole = shape_box(&node->shape);
    if (home->bytes > 0) {
        home->buffer.data = arrays->scratch + home->offset;
        home->view = buffer_view(&home->buffer, node->type, &whole);
    } else {
        home->view = node->kind == NODE_DATASET ? arrays->datasets[node->dataset] : arrays->output;
    }
    if (node->kind == NODE_STAGE)
        return compute_stage(graph, arrays, homes, number, error);
    if (node->kind == NODE_TABLE) {
        // CUDA has taken its own copy of unpinned memory by the time that an upload returns.
        View table = view_dense((void *)node->table, node->type, &whole);
        return arrays->backend->upload(arrays->queue, &home->buffer, &table, error);
    }
    Kernel copy = {.recipe.copies_bits = true,
                   .target = home->view,
                   .source = arrays->datasets[node->dataset]};
    return home->bytes == 0 || arrays->backend->launch(arrays->queue, &copy, error);
}

bool device_arrays_run(Graph *graph, const DeviceArrays *arrays, Error *error) {
    ScratchLayout layout = {0};
    bool ok = lay_out(graph, &layout, error);
    for (int node = 0; ok && node < graph->node_count; node++)
        ok = layout.homes[node].last_user == 0 ||
             make_node(graph, arrays, layout.homes, node, error);
    free(layout.homes);
    return ok;
}

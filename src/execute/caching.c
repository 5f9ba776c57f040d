#include "src/execute/caching.h"

#include "src/execute/machine.h"

// A smaller array is not worth the threads, and is likely to be wanted again.
#define LEAST_BYPASSING_BYTES (64.0 * (1 << 20))

// A pass that reads its leaves more often than this has blocks that overlap, as halos do.
#define MOST_BYPASSING_READS 1.1

// The default budgets leave as much to the cache as they take.
static bool fits_cache(const Node *node) {
    return node_bytes(node) <= (double)machine_host_budget(1);
}

static bool bypasses(const Caching *caching, const Node *node, bool is_reread) {
    return !caching->fills_cache && node_bytes(node) >= LEAST_BYPASSING_BYTES &&
           !(is_reread && fits_cache(node));
}

static const Node *leaf_node(const Graph *graph, const Pass *pass, int term) {
    return pass->terms[term].is_leaf ? &graph->nodes[pass->terms[term].node] : NULL;
}

// Several nodes may be parts of one dataset.
static bool share_file(const Node *a, const Node *b) {
    return a == b ||
           (a->kind == NODE_DATASET && b->kind == NODE_DATASET && a->dataset == b->dataset);
}

static int count_leaves(const Graph *graph, const Pass *pass, const Node *node) {
    int count = 0;
    for (int term = 0; term < pass->term_count; term++) {
        const Node *leaf = leaf_node(graph, pass, term);
        count += leaf && share_file(leaf, node);
    }
    return count;
}

static bool blocks_overlap(const Graph *graph, const Pass *pass) {
    double bytes = 0;
    for (int term = 0; term < pass->term_count; term++) {
        const Node *leaf = leaf_node(graph, pass, term);
        bytes += leaf ? node_bytes(leaf) : 0;
    }
    return pass->bytes_read > MOST_BYPASSING_READS * bytes * pass->sweeps;
}

static bool is_read_after_plan(const Caching *caching, const Node *leaf) {
    return leaf->kind == NODE_DATASET &&
           (leaf->dataset == 0 ? caching->input_is_reread : caching->operands_are_reread);
}

// What one pass reads twice, it mostly reads twice in quick succession. The cache helps with that
// however large the array is.
bool caching_bypasses_read(const Caching *caching, const Pass *pass, int node) {
    const Graph *graph = pass->graph;
    const Node *leaf = &graph->nodes[node];
    if (count_leaves(graph, pass, leaf) > 1 || blocks_overlap(graph, pass))
        return false;
    bool is_reread = pass->sweeps > 1 || is_read_after_plan(caching, leaf);
    const Pass *end = caching->plan->passes + caching->plan->pass_count;
    for (const Pass *later = pass + 1; later < end && later->graph == graph; later++)
        is_reread = is_reread || count_leaves(graph, later, leaf) > 0;
    return bypasses(caching, leaf, is_reread);
}

// A worker that encodes chunks also writes them, and must not wait for the disk.
bool caching_bypasses_write(const Caching *caching, const Pass *pass) {
    if (pass->kind == PASS_OUTPUT && pass->graph->storage.chunked && !pass_encodes_on_device(pass))
        return false;
    bool is_reread = pass->kind == PASS_SCRATCH || caching->output_is_reread;
    return bypasses(caching, &pass->graph->nodes[pass_root(pass)], is_reread);
}

bool caching_bypasses_by_product(const Caching *caching, const Pass *pass) {
    return bypasses(caching, graph_output(pass->graph->next), true);
}

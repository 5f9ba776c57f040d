#include "src/steps/graph.h"

#include <stdlib.h>

static void graph_free_contents(Graph *graph) {
    free(graph->nodes);
    free(graph->datasets);
    free(graph->steps);
    arena_free(&graph->arena);
}

void graph_free(Graph *graph) {
    for (Graph *later = graph->next, *after; later; later = after) {
        after = later->next;
        graph_free_contents(later);
        free(later);
    }
    graph_free_contents(graph);
    *graph = (Graph){0};
}

Box by_product_box(const Graph *graph, Box box) {
    for (int axis = 0; axis < AXES; axis++) {
        box.start[axis] /= graph->by_product->reduce.factor[axis];
        box.count[axis] /= graph->by_product->reduce.factor[axis];
    }
    return box;
}

Box by_product_source(const Graph *graph, Box box) {
    for (int axis = 0; axis < AXES; axis++) {
        box.start[axis] *= graph->by_product->reduce.factor[axis];
        box.count[axis] *= graph->by_product->reduce.factor[axis];
    }
    return box;
}

int graph_array_count(const Graph *graph) {
    int count = 0;
    for (; graph; graph = graph->next)
        count++;
    return count;
}

int node_references(Node *node, int *references[MAX_REFERENCES]) {
    Stage *stage = &node->stage;
    int count = 0;
    if (node->kind != NODE_STAGE)
        return 0;
    for (int i = 0; i < stage->input_count; i++)
        references[count++] = &stage->input[i].node;
    if (stage->percentiles.node != NO_NODE)
        references[count++] = &stage->percentiles.node;
    return count;
}

void graph_count_users(const Graph *graph, int *users) {
    users[graph->node_count - 1] = 1;
    for (int number = graph->node_count - 1; number >= 0; number--) {
        int *references[MAX_REFERENCES];
        int count = users[number] > 0 ? node_references(&graph->nodes[number], references) : 0;
        for (int i = 0; i < count; i++)
            users[*references[i]]++;
    }
}

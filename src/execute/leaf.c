#include "src/execute/leaf.h"

#include "src/plan/strips.h"

// A node with `picks` has only some of its dataset's indices, so it is gathered from the file one
// stretch of them at a time. If an earlier pass stored the node, the scratch file holds it gathered
// already.
static bool read_box(const PassRun *run, int term, const View *into, TaskGroup *group,
                     Error *error) {
    const Node *node = pass_run_node(run, term);
    Reader *reader = run->reader_of_node[run->needs.pass->terms[term].node];
    const Workers *workers = &run->context->workers;
    const DatasetInfo *stored = reader_info(reader);
    if (!node->picks || stored != run->needs.graph->datasets[node->dataset])
        return reader_start(reader, into, workers, group, error);
    Box stretch = picks_first_run(node->picks, &into->box);
    do {
        View part = picks_run_view(node->picks, &stored->shape, into, &stretch);
        if (!reader_start(reader, &part, workers, group, error))
            return false;
    } while (picks_next_run(node->picks, &into->box, &stretch));
    return true;
}

// A rotated block needs only a slanted part of the box, which is read in strips. Any other box is
// its own single strip.
static bool read_strips(const PassRun *run, const Box *boxes, int term, const View *into,
                        TaskGroup *group, Error *error) {
    Strips strips = strips_of(run->needs.graph, run->needs.pass, boxes, term);
    for (int64_t i = 0; i < strips.count; i++) {
        Box box = strips_box(&strips, i);
        if (box_voxels(&box) == 0)
            continue;
        View part = view_part(into, &box);
        if (!read_box(run, term, &part, group, error))
            return false;
    }
    return true;
}

bool leaf_start_reading(const PassRun *run, const Box *boxes, int term, const View *into,
                        TaskGroup *group, Error *error) {
    const Node *node = pass_run_node(run, term);
    if (node->kind != NODE_TABLE)
        return read_strips(run, boxes, term, into, group, error);
    Box whole = shape_box(&node->shape);
    View table = view_dense((void *)node->table, node->type, &whole);
    view_copy(into, &table, &into->box);
    return true;
}

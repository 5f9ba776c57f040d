#include "src/execute/leaf.h"

#include "kernels/cpu/pool_copy.h"
#include "src/plan/strips.h"

// The reading of one leaf. It starts tasks in `group`, or else it only lists chunks in `list`.
typedef struct {
    const PassRun *run;
    int term;
    TaskGroup *group;
    ChunkList *list;
} LeafRead;

static Reader *reader_of(const PassRun *run, int term) {
    return run->reader_of_node[run->needs.pass->terms[term].node];
}

static const HeldArray *held_array(const LeafRead *read) {
    const PassRun *run = read->run;
    return run->held ? &run->held[run->needs.pass->terms[read->term].node] : NULL;
}

static bool read_stored_box(const LeafRead *read, const View *into, Error *error) {
    if (held_array(read))
        return pool_copy(read->run->context->workers.pool, read->group, into,
                         &held_array(read)->view, &into->box, error);
    Reader *reader = reader_of(read->run, read->term);
    return read->list
               ? reader_list_chunks(reader, into, read->list, error)
               : reader_start(reader, into, &read->run->context->workers, read->group, error);
}

// A node with `picks` has only some of its dataset's indices, so it is gathered from the file one
// stretch of them at a time. If an earlier pass stored the node, the scratch file holds it gathered
// already.
static bool read_box(const LeafRead *read, const View *into, Error *error) {
    const Node *node = pass_run_node(read->run, read->term);
    const DatasetInfo *stored = read->run->needs.graph->datasets[node->dataset];
    bool is_scratch = held_array(read) ? held_array(read)->is_scratch
                                       : reader_info(reader_of(read->run, read->term)) != stored;
    if (!node->picks || is_scratch)
        return read_stored_box(read, into, error);
    Box stretch = picks_first_run(node->picks, &into->box);
    do {
        View part = picks_run_view(node->picks, &stored->shape, into, &stretch);
        if (!read_stored_box(read, &part, error))
            return false;
    } while (picks_next_run(node->picks, &into->box, &stretch));
    return true;
}

// A rotated block needs only a slanted part of the box, which is read in strips. Any other box is
// its own single strip.
static bool read_strips(const LeafRead *read, const Box *boxes, const View *into, Error *error) {
    const BufferNeeds *needs = &read->run->needs;
    Strips strips = strips_of(needs->graph, needs->pass, boxes, read->term);
    for (int64_t i = 0; i < strips.count; i++) {
        Box box = strips_box(&strips, i);
        if (box_voxels(&box) == 0)
            continue;
        View part = view_part(into, &box);
        if (!read_box(read, &part, error))
            return false;
    }
    return true;
}

bool leaf_start_reading(const PassRun *run, const Box *boxes, int term, const View *into,
                        TaskGroup *group, Error *error) {
    const Node *node = pass_run_node(run, term);
    if (node->kind != NODE_TABLE)
        return read_strips(&(LeafRead){run, term, group, NULL}, boxes, into, error);
    Box whole = shape_box(&node->shape);
    View table = view_dense((void *)node->table, node->type, &whole);
    view_copy(into, &table, &into->box);
    return true;
}

bool leaf_start_fetching(const PassRun *run, const Box *boxes, int term, const View *into,
                         TaskGroup *group, DeviceBatch *batch, Error *error) {
    const LeafDecoding *room = &run->needs.pass->terms[term].decoding;
    ChunkList list = {.batch = {.coding = *reader_info(reader_of(run, term))->coding,
                                .voxels = *into,
                                .chunks = (StoredChunk *)(into->data + room->stored_bytes),
                                .stored = (uint8_t *)into->data},
                      .most_chunks = room->chunks,
                      .most_stored_bytes = room->stored_bytes,
                      .pool = run->context->workers.pool};
    bool ok = read_strips(&(LeafRead){run, term, NULL, &list}, boxes, into, error);
    if (ok && !list.is_unusable) {
        ok = chunk_list_fetch(&list, &run->context->workers, group, error);
        *batch = list.batch;
    }
    chunk_list_free(&list);
    return ok;
}

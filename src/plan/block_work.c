#include "src/plan/block_work.h"

#include "core/mosaic.h"
#include "src/plan/terms.h"
#include "src/plan/tuning.h"

#include <math.h>
#include <stdlib.h>

bool pass_reads_mosaic(const Pass *pass) {
    for (int term = 0; term < pass->term_count; term++)
        if (pass->terms[term].mosaic)
            return true;
    return false;
}

// How many tiles lie under a voxel of a node's box, on average. Where the node has only some of the
// canvas's indices, all from the box's first to its last stand for them.
static double mean_depth(const Mosaic *mosaic, const Node *node, Box box) {
    for (int axis = 0; node->picks && axis < AXES; axis++) {
        int64_t first = picks_index(&node->picks[axis], box.start[axis]);
        int64_t last = picks_index(&node->picks[axis], box.start[axis] + box.count[axis] - 1);
        box.start[axis] = min_i64(first, last);
        box.count[axis] = llabs(last - first) + 1;
    }
    return mosaic_voxels_under(mosaic, &box) / (double)box_voxels(&box);
}

double block_work_a_voxel(const Pass *pass, int64_t block) {
    Box box = box_tile(&pass->whole, pass->block, block), boxes[MAX_TERMS];
    pass_walk(pass->graph, pass, &box, REACH_ESTIMATE, boxes);
    double canvas = (double)box_voxels(&box), tiles = 0;
    bool is_coded = pass_compresses(pass->graph, pass);
    for (int i = 0; i < pass->term_count; i++) {
        const Term *term = &pass->terms[i];
        double voxels = (double)box_voxels(&boxes[i]);
        is_coded |= term->mosaic && term->mosaic->is_decoded;
        if (!term->mosaic || voxels == 0)
            continue;
        canvas = fmax(canvas, voxels);
        tiles += voxels * mean_depth(term->mosaic, &pass->graph->nodes[term->node], boxes[i]);
    }
    double work = tiles + canvas * (is_coded ? CODED_CANVAS_WORK : PLAIN_CANVAS_WORK);
    return work / (double)box_voxels(&box);
}

#include "src/plan/strips.h"

#include "src/plan/tuning.h"
#include "src/steps/primitives/resample.h"

#include <string.h>

enum { ROWS = MAX_RESAMPLED_AXES };

// The planes are moved outwards by this many voxels, which is far more than the rounding of
// positions and of the sums here.
#define PLANE_MARGIN 0.01

// Finds the leaf's axis behind each row. Returns the row with the fastest, or -1 if a row has none.
static int find_leaf_axes(const Stage *stage, int leaf_axis[ROWS]) {
    const Resample *resample = &stage->recipe.resample;
    const Map *map = &stage->input[INPUT_SOURCE].map;
    int found = 0, fastest = -1;
    for (int axis = 0; axis < AXES; axis++)
        for (int row = 0; row < resample->axis_count; row++)
            if (map->step[axis] != 0 && map->axis[axis] == resample->axis[row]) {
                leaf_axis[row] = axis;
                fastest = row;
                found++;
            }
    return found == resample->axis_count ? fastest : -1;
}

// An entry of the matrix, which is extended to 3 x 3 with those of the identity.
static double matrix_entry(const Resample *resample, int row, int column) {
    bool is_given = row < resample->axis_count && column < resample->axis_count;
    return is_given ? resample->matrix[row][column] : row == column;
}

// A column's cofactors are normal to the two faces of a block's image that the column crosses.
static double matrix_cofactor(const Resample *resample, int row, int column) {
    int down = (row + 1) % ROWS, up = (row + 2) % ROWS;
    int right = (column + 1) % ROWS, left = (column + 2) % ROWS;
    return matrix_entry(resample, down, right) * matrix_entry(resample, up, left) -
           matrix_entry(resample, down, left) * matrix_entry(resample, up, right);
}

// The planes around all that a box of kernel indices reads, parallel to two of its faces. Any
// normal gives a true bound, so a singular matrix needs no special care.
static PlanePair planes_across(const Resample *resample, int crossing_column, const Box *kernel) {
    PlanePair planes = {0};
    double radius = (resample->order + 1) / 2.0 + PLANE_MARGIN;
    for (int row = 0; row < resample->axis_count; row++) {
        double normal = planes.normal[row] = matrix_cofactor(resample, row, crossing_column);
        planes.least += normal * resample->offset[row] - fabs(normal) * radius;
        planes.most += normal * resample->offset[row] + fabs(normal) * radius;
    }
    for (int column = 0; column < resample->axis_count; column++) {
        double slope = 0;
        for (int row = 0; row < resample->axis_count; row++)
            slope += planes.normal[row] * resample->matrix[row][column];
        Interval indices = box_interval(kernel, resample->axis[column]);
        planes.least += slope * (double)(slope < 0 ? indices.last : indices.first);
        planes.most += slope * (double)(slope < 0 ? indices.first : indices.last);
    }
    return planes;
}

// The taps along the `trimmed` row that lie between the planes, for any taps along the other rows.
static Interval planes_trim(const PlanePair *planes, const Interval taps[ROWS], int rows,
                            int trimmed) {
    double least = planes->least, most = planes->most, normal = planes->normal[trimmed];
    for (int row = 0; row < rows; row++) {
        double weight = row == trimmed ? 0 : planes->normal[row];
        least -= weight * (double)(weight < 0 ? taps[row].first : taps[row].last);
        most -= weight * (double)(weight < 0 ? taps[row].last : taps[row].first);
    }
    if (normal == 0)
        return least <= 0 && most >= 0 ? taps[trimmed] : (Interval){0, -1};
    double first = fmax((double)taps[trimmed].first, ceil((normal < 0 ? most : least) / normal));
    double last = fmin((double)taps[trimmed].last, floor((normal < 0 ? least : most) / normal));
    return first <= last ? (Interval){(int64_t)first, (int64_t)last} : (Interval){0, -1};
}

bool leaf_is_kept(const Pass *pass, int term, const Box *held, const Box *wanted) {
    const Term *leaf = &pass->terms[term];
    return leaf->is_leaf && leaf_is_read_whole(leaf) && memcmp(held, wanted, sizeof *held) == 0 &&
           !pass->graph->nodes[leaf->node].stage.feeds_call;
}

static bool is_cut(const Strips *strips, int axis) {
    for (int row = 0; row < strips->stage->recipe.resample.axis_count; row++)
        if (strips->leaf_axis[row] == axis)
            return row != strips->trimmed_row;
    return false;
}

Strips strips_of(const Graph *graph, const Pass *pass, const Box *boxes, int term) {
    Strips strips = {.count = 1, .box = boxes[term], .strip = pass->terms[term].strip};
    if (leaf_is_read_whole(&pass->terms[term]))
        return strips;
    int input, user = term_user(pass, term, &input);
    strips.stage = &graph->nodes[pass->terms[user].node].stage;
    strips.trimmed_row = find_leaf_axes(strips.stage, strips.leaf_axis);

    const Resample *resample = &strips.stage->recipe.resample;
    Box kernel = map_box(&strips.stage->placement, &boxes[user]);
    for (int row = 0; row < resample->axis_count; row++) {
        strips.taps[row] = resample_row_taps(resample, row, &kernel);
        strips.planes[row] = planes_across(resample, row, &kernel);
    }
    strips.grid = box_round_out(&strips.box, strips.strip);
    for (int axis = 0; axis < AXES; axis++)
        if (!is_cut(&strips, axis))
            box_set_interval(&strips.grid, axis, box_interval(&strips.box, axis));
    strips.count = box_tile_count(&strips.grid, strips.strip);
    return strips;
}

// The indices of the stage's source along a row that lie within a box of the leaf.
static Interval samples_within(const Strips *strips, int row, const Box *box) {
    int axis = strips->leaf_axis[row];
    int64_t offset = strips->stage->input[INPUT_SOURCE].map.offset[axis];
    int64_t step = strips->stage->input[INPUT_SOURCE].map.step[axis];
    Interval leaf = box_interval(box, axis);
    if (step < 0)
        return (Interval){divide_up(offset - leaf.last, -step), (offset - leaf.first) / -step};
    return (Interval){divide_up(leaf.first - offset, step), (leaf.last - offset) / step};
}

// The range of taps that may read these samples. That is the samples themselves, and any taps
// beyond an edge that the mode folds back onto them.
static Interval taps_reading(const Strips *strips, int row, Interval samples) {
    const Resample *resample = &strips->stage->recipe.resample;
    int64_t length = resample->length[row];
    Interval taps = strips->taps[row], reading = samples;
    Interval sides[] = {interval_within(taps, taps.first, -1),
                        interval_within(taps, length, taps.last)};
    for (int i = 0; i < COUNT_OF(sides); i++) {
        Interval folded = interval_fold(sides[i], resample->mode, length);
        if (!interval_is_empty(interval_within(folded, samples.first, samples.last)))
            reading = interval_with(interval_with(reading, sides[i].first), sides[i].last);
    }
    return reading;
}

Box strips_box(const Strips *strips, int64_t number) {
    if (!strips->stage)
        return strips->box;
    const Resample *resample = &strips->stage->recipe.resample;
    int rows = resample->axis_count, trimmed = strips->trimmed_row;
    Box cell = box_tile(&strips->grid, strips->strip, number);
    Box box = box_intersect(&cell, &strips->box);
    Interval taps[ROWS] = {0};
    for (int row = 0; row < rows; row++)
        taps[row] = row == trimmed ? strips->taps[row]
                                   : taps_reading(strips, row, samples_within(strips, row, &box));
    for (int i = 0; i < rows; i++)
        taps[trimmed] = planes_trim(&strips->planes[i], taps, rows, trimmed);
    Interval samples = interval_fold(taps[trimmed], resample->mode, resample->length[trimmed]);
    if (interval_is_empty(samples))
        return (Box){0};

    const Map *map = &strips->stage->input[INPUT_SOURCE].map;
    int axis = strips->leaf_axis[trimmed];
    int64_t near = map->offset[axis] + map->step[axis] * samples.first;
    int64_t far = map->offset[axis] + map->step[axis] * samples.last;
    box_set_interval(&box, axis, interval_with((Interval){near, near}, far));
    return box;
}

void term_set_strips(const Planner *planner, Pass *pass, int user, int64_t across) {
    const Stage *stage = &planner->graph->nodes[pass->terms[user].node].stage;
    Term *leaf = &pass->terms[term_source(pass, user)];
    int leaf_axis[ROWS] = {0}, trimmed = find_leaf_axes(stage, leaf_axis);
    if (!leaf->is_leaf || trimmed < 0)
        return;
    int64_t chunk[AXES];
    term_chunk(planner, pass, term_source(pass, user), chunk);
    memcpy(leaf->strip, leaf->extent, sizeof leaf->strip);
    for (int row = 0; row < stage->recipe.resample.axis_count; row++) {
        int axis = leaf_axis[row];
        if (row != trimmed)
            leaf->strip[axis] = round_up(divide_up(leaf->extent[axis], across), chunk[axis]);
    }
}

// The volume of the box around a block's image over that of the image, as far as the source goes.
static double box_excess(const Stage *stage, const int64_t extent[AXES]) {
    const Resample *resample = &stage->recipe.resample;
    int64_t kernel[AXES];
    map_extent(&stage->placement, extent, kernel);
    double excess = 1, determinant = 0;
    for (int row = 0; row < resample->axis_count; row++) {
        double span = 0;
        for (int column = 0; column < resample->axis_count; column++)
            span += fabs(resample->matrix[row][column]) * (double)kernel[resample->axis[column]];
        excess *= fmin(span, (double)resample->length[row]) / (double)kernel[resample->axis[row]];
        determinant += resample->matrix[row][0] * matrix_cofactor(resample, row, 0);
    }
    return excess / fmax(fabs(determinant), 1e-9);
}

void pass_choose_strips(const Planner *planner, Pass *pass) {
    for (int i = 0; i < pass->term_count; i++) {
        Term *term = &pass->terms[i];
        const Stage *stage = &planner->graph->nodes[term->node].stage;
        memset(term->strip, 0, sizeof term->strip);
        if (term->is_leaf || !stage_kind(stage)->has_affine_positions ||
            box_excess(stage, term->extent) < STRIP_LEAST_EXCESS)
            continue;
        const Term *source = &pass->terms[term_source(pass, i)];
        double bytes = (double)extent_voxels(source->extent) *
                       dtype_size(planner->graph->nodes[source->node].type);
        double count = fmin(MOST_STRIPS, bytes / STRIP_LEAST_BYTES);
        double across = stage->recipe.resample.axis_count == ROWS ? sqrt(count) : count;
        if (across >= 2)
            term_set_strips(planner, pass, i, (int64_t)fmin(across, MOST_STRIPS_AN_AXIS));
    }
}

#include "kernels/cuda/footprint.h"

#include <math.h>

enum {
    SHARED_BUDGET = 75 << 10, // Three blocks fit a multiprocessor of an H100.
    PLANE_DEPTH = 32,         // The voxels of its batch that a block locates its points for.
    LEAST_CELL_VOXELS = 64,   // With fewer, so many threads idle that the plain path is faster.
    LEAST_PARTNER = 8,
    BANK_VECTORS = 8,
};

// One resampled axis makes a plane with the first batch axis that is long enough to fill a cell.
static int choose_partner(const Frame *frame, const Resample *resample) {
    int partner = -1;
    for (int axis = LAST_AXIS; axis >= 0; axis--)
        if (resample_row(resample, frame->axes[axis].axis) < 0 &&
            (partner < 0 ||
             frame->axes[axis].count >= min_i64(LEAST_PARTNER, frame->axes[partner].count)))
            partner = axis;
    return partner;
}

static Frame frame_of_cells(const Kernel *kernel) {
    const Resample *resample = &kernel->recipe.resample;
    Frame frame = frame_make(kernel);
    int partner = resample->axis_count == 1 ? choose_partner(&frame, resample) : -1;
    for (int axis = 0, placed = 0; axis < AXES; axis++)
        if (axis == partner || resample_row(resample, frame.axes[axis].axis) >= 0)
            frame_promote(&frame, axis, placed++);
    if (frame.axes[LANE].stride[VIEW_TARGET] < 0)
        frame_flip(&frame, LANE);
    return frame;
}

static void footprint_place(Footprint *footprint, const Kernel *kernel, const Frame *frame,
                            int dimensions) {
    const Resample *resample = &kernel->recipe.resample;
    coordinates_make(resample, frame, LANE, dimensions, footprint->coordinate);
    if (dimensions == PLANE)
        coordinates_make(&(Resample){0}, frame, LAYER, 1, &footprint->coordinate[PLANE]);
    int quad_axis = frame_source_axis(frame, &kernel->source, dimensions);
    footprint->source = source_make(kernel, frame, quad_axis);
    for (int i = 0; i < CELL_AXES; i++) {
        int axis = footprint->coordinate[i].axis;
        footprint->place[i] = axis == quad_axis ? X : axis < quad_axis ? axis + 1 : axis;
    }
}

// A plane's warp reads eight samples at a time, along a slanted line. They meet the fewest banks
// twice if a step along Y moves on by one sample, the same way as a step along X.
static int plane_pitch(const Footprint *footprint) {
    bool agree = footprint->coordinate[0].slope[LANE] * footprint->coordinate[1].slope[LANE] >= 0;
    int pitch = footprint->side[X];
    while (pitch % BANK_VECTORS != (agree ? 1 : BANK_VECTORS - 1))
        pitch++;
    return pitch;
}

// False if a side is too long.
static bool footprint_measure(Footprint *footprint, const int extent[CELL_AXES], int dimensions,
                              int sample_bytes) {
    int *side = footprint->side, *pitch = footprint->pitch;
    for (int i = 0; i < CELL_AXES; i++) {
        const Coordinate *coordinate = &footprint->coordinate[i];
        double span = 1e-3; // Covers the rounding of the terms.
        for (int axis = 0; axis < CELL_AXES; axis++)
            span += fabs(coordinate->slope[axis]) * (extent[axis] - 1);
        double samples = ceil(span) + coordinate->order + 1;
        if (samples > MAX_SIDE - (QUAD - 1))
            return false;
        side[footprint->place[i]] = (int)samples;
    }
    side[X] = (int)round_up(side[X] + QUAD - 1, QUAD); // It starts on a quad of the source.
    pitch[X] = 1;
    pitch[Y] = dimensions == PLANE ? plane_pitch(footprint) : side[X];
    pitch[Z] = pitch[Y] * side[Y];
    for (int i = 0; i < CELL_AXES; i++)
        footprint->tap_bytes[i] = pitch[footprint->place[i]] * sample_bytes;
    int layers = dimensions == PLANE ? 1 : side[Z];
    footprint->shared_bytes = pitch[Z] * layers * sample_bytes;
    footprint->squares[X] = divisor_make(side[X] / QUAD);
    footprint->squares[Y] = divisor_make(side[Y]);
    footprint->square_count = side[X] / QUAD * side[Y] * (int)divide_up(layers, QUAD);
    return true;
}

// Shortens the longest side. A volume's layers count double, as fewer of them idle no thread.
static bool cell_shrink(int extent[CELL_AXES], int dimensions) {
    int longest = extent[LANE] > extent[LINE] ? LANE : LINE;
    if (dimensions == VOLUME && extent[LAYER] > 1 && 2 * extent[LAYER] > extent[longest])
        longest = LAYER;
    extent[longest] -= extent[longest] > QUAD ? (extent[longest] - 1) % QUAD + 1 : 1;
    return extent[longest] > 0;
}

// Any normal gives a band that holds all that is needed, so a singular matrix is no special case.
static Band band_make(const Footprint *footprint, const int extent[CELL_AXES], int axis) {
    const Coordinate *rows = footprint->coordinate;
    int a = (axis + 1) % CELL_AXES, b = (axis + 2) % CELL_AXES;
    Band band = {0};
    double limit = 0, along[CELL_AXES] = {0};
    for (int i = 0; i < CELL_AXES; i++) {
        const double *next = rows[(i + 1) % CELL_AXES].slope,
                     *last = rows[(i + 2) % CELL_AXES].slope;
        double cross = next[a] * last[b] - next[b] * last[a];
        float normal = fabs(cross) < 1e-9 ? 0 : (float)cross;
        int place = footprint->place[i], square = place == Y ? 1 : QUAD;
        band.normal[place] = normal;
        limit += fabsf(normal) * ((square + rows[i].order) / 2.0 + 0.01);
        for (int column = 0; column < CELL_AXES; column++)
            along[column] += normal * rows[i].slope[column];
    }
    for (int column = 0; column < CELL_AXES; column++)
        limit += fabs(along[column]) * (extent[column] - 1) / 2;
    band.limit = (float)limit;
    return band;
}

bool footprint_plan(const Kernel *kernel, int dimensions, int shared_limit, Footprint *footprint) {
    if (kernel->recipe.primitive != PRIMITIVE_RESAMPLE ||
        max_i64(PLANE, kernel->recipe.resample.axis_count) != dimensions)
        return false;
    Frame frame = frame_of_cells(kernel);
    footprint_place(footprint, kernel, &frame, dimensions);
    int extent[CELL_AXES];
    for (int axis = 0; axis < CELL_AXES; axis++) {
        int most = dimensions == VOLUME ? (axis == LAYER ? 16 : VOLUME_SIDE)
                   : axis == LAYER      ? PLANE_DEPTH
                                        : PLANE_SIDE;
        extent[axis] = (int)min_i64(most, frame.axes[axis].count);
    }
    int sample_bytes = (kernel_is_wide(kernel) ? 8 : 4) * (dimensions == PLANE ? QUAD : 1);
    int64_t budget = min_i64(SHARED_BUDGET, shared_limit) - SITE_BYTES;
    while (!footprint_measure(footprint, extent, dimensions, sample_bytes) ||
           footprint->shared_bytes > budget || footprint->square_count > MAX_SQUARES)
        if (!cell_shrink(extent, dimensions))
            return false;
    for (int axis = 0; axis < dimensions; axis++)
        footprint->band[axis] = band_make(footprint, extent, axis);
    return extent[LANE] * extent[LINE] * extent[LAYER] >= LEAST_CELL_VOXELS &&
           grid_make(&frame, extent, &footprint->grid) &&
           tail_make(kernel, &frame, &footprint->grid, &footprint->tail);
}

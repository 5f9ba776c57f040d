#include "kernels/cuda/footprint.h"

#include <math.h>

enum {
    SHARED_BUDGET = 75 << 10, // Three blocks fit a multiprocessor of an H100.
    PLANE_DEPTH = 32,         // The slices of a plane's cell, which share one set of tables.
    LEAST_CELL_VOXELS = 64,   // With fewer, most threads would idle.
    LEAST_PARTNER = 8,        // A shorter axis is a poor second side for a plane.
    BANKS = 32,               // Of shared memory. Reads of different words in one bank take turns.
    PAD_TRIALS = 8,           // The number of places in a cell at which each padding is tried.
};

// A resampling of one axis is run as a plane, with a batch axis as its partner. This is the fastest
// batch axis that has LEAST_PARTNER voxels or, if none has, the longest.
static int choose_partner(const Frame *frame, const Resample *resample) {
    int partner = -1;
    for (int axis = LAST_AXIS; axis >= 0; axis--)
        if (resample_row(resample, frame->axes[axis].axis) < 0 &&
            (partner < 0 ||
             frame->axes[axis].count >= min_i64(LEAST_PARTNER, frame->axes[partner].count)))
            partner = axis;
    return partner;
}

// A frame that has the resampled axes, and any partner, first.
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

// Makes the coordinates, and gives each its place: X, Y or Z.
static void footprint_place(Footprint *footprint, const Kernel *kernel, const Frame *frame,
                            int dimensions) {
    const Resample *resample = &kernel->recipe.resample;
    coordinates_make(resample, frame, LANE, dimensions, footprint->coordinate);
    if (dimensions == PLANE)
        coordinates_make(&(Resample){0}, frame, LAYER, 1, &footprint->coordinate[PLANE]);
    int quad_axis = frame_source_axis(frame, &kernel->source, dimensions);
    footprint->source = source_make(kernel, frame, quad_axis);
    const Recipe *recipe = &kernel->recipe;
    bool is_word =
        recipe->copies_bits ? footprint->source.size >= 4 : kernel->source.type == recipe->working;
    footprint->copies_quads = is_word && footprint->source.axis[quad_axis].stride > 0;
    for (int i = 0; i < CELL_AXES; i++) {
        int axis = footprint->coordinate[i].axis;
        footprint->place[i] = axis == quad_axis ? X : axis < quad_axis ? axis + 1 : axis;
    }
}

// Sizes the footprint of a cell of this extent. Returns false if a side would be too long.
static bool footprint_measure(Footprint *footprint, const int extent[CELL_AXES], int dimensions) {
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
    side[X] = (int)round_up(side[X] + QUAD - 1, QUAD); // Leaves room to start on an aligned quad.
    pitch[X] = 1;
    pitch[Y] = side[X];
    pitch[Z] = side[X] * side[Y];
    int layers = dimensions == PLANE ? 1 : side[Z];
    footprint->squares[X] = divisor_make(side[X] / QUAD);
    footprint->squares[Y] = divisor_make(side[Y]);
    footprint->square_count = side[X] / QUAD * side[Y] * (int)divide_up(layers, QUAD);
    return true;
}

// The slowest place in shared memory. A plane has no Z there, as it holds one layer of samples at a
// time.
static int outer_place(int dimensions) {
    return dimensions == PLANE ? Y : Z;
}

static int footprint_samples(const Footprint *footprint, int dimensions) {
    return footprint->pitch[outer_place(dimensions)] * footprint->side[outer_place(dimensions)];
}

// Simulates neighbouring threads that each read one tap, starting at voxel `start` of the cell's
// diagonal. Returns the most reads that fall on one bank, which is how many cycles they need. A
// plane's samples are four words wide, so it acts as if there were 8 banks, for 8 threads at a
// time.
static int bank_conflicts(const Footprint *footprint, int dimensions, int start) {
    int banks = dimensions == PLANE ? BANKS / QUAD : BANKS, reads[BANKS] = {0}, most = 0;
    for (int thread = 0, previous = INT32_MIN; thread < banks; thread++) {
        int lane = start + thread % VOLUME_SIDE, line = start + thread / VOLUME_SIDE, sample = 0;
        for (int i = 0; i < dimensions; i++) {
            const double *slope = footprint->coordinate[i].slope;
            double position = fmod(slope[LANE] * lane + slope[LINE] * line, BANKS);
            sample += (int)floor(position) * footprint->pitch[footprint->place[i]];
        }
        if (sample != previous)
            most = (int)max_i64(most, ++reads[sample & (banks - 1)]);
        previous = sample;
    }
    return most;
}

// Lengthens the slowest pitch to whatever gives the fewest bank conflicts. Threads read along a
// slanted line, so the best pitch depends on the matrix. A bad one doubles the time of
// interpolation.
static void footprint_pad(Footprint *footprint, int dimensions, int most_samples) {
    int *pitch = &footprint->pitch[outer_place(dimensions)], best = *pitch, fewest = INT32_MAX;
    int step = dimensions == PLANE ? 1 : QUAD;
    for (int i = 0; i < BANKS / QUAD && footprint_samples(footprint, dimensions) <= most_samples;
         i++, *pitch += step) {
        int reads = 0;
        for (int start = 0; start < PAD_TRIALS; start++)
            reads += bank_conflicts(footprint, dimensions, start);
        if (reads < fewest)
            best = *pitch, fewest = reads;
    }
    *pitch = best;
}

// Shortens the longest side, and returns false if nothing is left of it. A volume loses layers
// sooner than lanes or lines, since each thread loops over the layers and so none is left idle.
static bool cell_shrink(int extent[CELL_AXES], int dimensions) {
    int longest = extent[LANE] > extent[LINE] ? LANE : LINE;
    if (dimensions == VOLUME && extent[LAYER] > 1 && 2 * extent[LAYER] > extent[longest])
        longest = LAYER;
    extent[longest] -= extent[longest] > QUAD ? (extent[longest] - 1) % QUAD + 1 : 1;
    return extent[longest] > 0;
}

// The pair of faces at the two ends of one axis of the cell. The limit is worked out for whatever
// normal is found, so it is safe even where a singular matrix makes that normal meaningless.
static FacePair face_pair_make(const Footprint *footprint, const int extent[CELL_AXES], int axis) {
    const Coordinate *rows = footprint->coordinate;
    int a = (axis + 1) % CELL_AXES, b = (axis + 2) % CELL_AXES;
    FacePair faces = {0};
    double limit = 0, along[CELL_AXES] = {0};
    for (int i = 0; i < CELL_AXES; i++) {
        const double *next = rows[(i + 1) % CELL_AXES].slope,
                     *last = rows[(i + 2) % CELL_AXES].slope;
        double cross = next[a] * last[b] - next[b] * last[a];
        float normal = fabs(cross) < 1e-9 ? 0 : (float)cross;
        int place = footprint->place[i], square = place == Y ? 1 : QUAD;
        faces.normal[place] = normal;
        limit += fabsf(normal) * ((square + rows[i].order) / 2.0 + 0.01);
        for (int column = 0; column < CELL_AXES; column++)
            along[column] += normal * rows[i].slope[column];
    }
    for (int column = 0; column < CELL_AXES; column++)
        limit += fabs(along[column]) * (extent[column] - 1) / 2;
    faces.limit = (float)limit;
    return faces;
}

// Finds the largest cell whose footprint fits.
static bool footprint_fit(Footprint *footprint, const Frame *frame, int dimensions,
                          int most_samples, int extent[CELL_AXES]) {
    for (int axis = 0; axis < CELL_AXES; axis++) {
        int most = dimensions == VOLUME ? VOLUME_SIDE : axis == LAYER ? PLANE_DEPTH : PLANE_SIDE;
        extent[axis] = (int)min_i64(most, frame->axes[axis].count);
    }
    while (!footprint_measure(footprint, extent, dimensions) ||
           footprint_samples(footprint, dimensions) > most_samples ||
           footprint->square_count > MAX_SQUARES)
        if (!cell_shrink(extent, dimensions))
            return false;
    return extent[LANE] * extent[LINE] * extent[LAYER] >= LEAST_CELL_VOXELS;
}

bool footprint_plan(const Kernel *kernel, int dimensions, int shared_limit, Footprint *footprint) {
    if (kernel->recipe.primitive != PRIMITIVE_RESAMPLE ||
        max_i64(PLANE, kernel->recipe.resample.axis_count) != dimensions)
        return false;
    Frame frame = frame_of_cells(kernel);
    footprint_place(footprint, kernel, &frame, dimensions);
    int sample_bytes = (kernel_is_wide(kernel) ? 8 : 4) * (dimensions == PLANE ? QUAD : 1);
    int most_samples = ((int)min_i64(SHARED_BUDGET, shared_limit) - TABLE_BYTES) / sample_bytes;
    int extent[CELL_AXES];
    if (!footprint_fit(footprint, &frame, dimensions, most_samples, extent))
        return false;
    footprint_pad(footprint, dimensions, most_samples);
    footprint->shared_bytes = footprint_samples(footprint, dimensions) * sample_bytes;
    for (int i = 0; i < dimensions; i++)
        footprint->tap_bytes[i] = footprint->pitch[footprint->place[i]] * sample_bytes;
    for (int axis = 0; axis < dimensions; axis++)
        footprint->faces[axis] = face_pair_make(footprint, extent, axis);
    return grid_make(&frame, extent, &footprint->grid) &&
           tail_make(kernel, &frame, &footprint->grid, &footprint->tail);
}

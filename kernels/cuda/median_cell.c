#include "kernels/cuda/median_cell.h"

#include "kernels/cuda/launch.h"

// With cells up to this size, four blocks fit a multiprocessor of an H100.
enum { USUAL_SHARED_BYTES = 55 << 10, MOST_CELL_VOXELS = 8192 };

// Moves the filtered axes to the first places of the frame, but leaves LANE where it is.
static bool window_place(const Window *window, Frame *frame, MedianCell *cell) {
    int next = LINE;
    for (int axis = LINE; axis < AXES; axis++)
        if (window->size[frame->axes[axis].axis] > 1)
            frame_promote(frame, axis, next++);
    for (int axis = 0; axis < CELL_AXES; axis++) {
        cell->size[axis] = window->size[frame->axes[axis].axis];
        cell->length[axis] = window->length[frame->axes[axis].axis];
    }
    cell->mode = window->mode;
    return next <= CELL_AXES;
}

static void samples_choose(const Kernel *kernel, MedianCell *cell) {
    const Recipe *recipe = &kernel->recipe;
    DType stored = kernel->source.type;
    bool has_fill = recipe->window.mode == MODE_GRID_CONSTANT;
    cell->sample_type = median_sample_type(kernel);
    cell->reads_bits = recipe->copies_bits;
    cell->fill = has_fill ? median_sample(kernel, NULL) : 0;
    if (recipe->copies_bits || dtype_is_float(stored) || dtype_size(stored) > 2 ||
        recipe->median.replaces == REPLACES_MISSING)
        return;
    LossCounts ignored = {0, 0};
    double fill = has_fill ? recipe->fill : 0;
    uint64_t bits = encode_f64(stored, fill, 0, &ignored) & key_order(stored).greatest;
    if (bits_of_double(decode_f64(stored, bits)) != bits_of_double(fill))
        return;
    cell->sample_type = stored;
    cell->reads_bits = true;
    cell->fill = bits;
    if (recipe->working == DTYPE_F32)
        cell->median.threshold = (float)cell->median.threshold;
}

static void keys_describe(MedianCell *cell) {
    DType type = cell->sample_type;
    uint64_t infinities = dtype_is_float(type) && cell->median.replaces == REPLACES_MISSING;
    cell->order = key_order(type);
    cell->least = cell->order.least + infinities;
    cell->span = cell->order.greatest - infinities - cell->least;
    cell->nan_key = key_of_bits(&cell->order, dtype_nan_bits(type));
    uint64_t tolerance = median_tolerance(&cell->median, type);
    cell->tolerance_above = cell->median.removes_bright ? tolerance : UINT64_MAX;
    cell->tolerance_below = cell->median.removes_dark ? tolerance : UINT64_MAX;
}

// Threads whose runs lie along LANE read from eight rows at once. An odd pitch puts those in
// different banks.
static void keys_lay_out(MedianCell *cell, const int extent[CELL_AXES], int word_size) {
    int quads = (int)divide_up(cell->skew + extent[LANE] + cell->size[LANE] - 1, QUAD);
    int lines = extent[LINE] + cell->size[LINE] - 1;
    cell->row_quads = divisor_make((uint32_t)quads);
    cell->layer_rows = divisor_make((uint32_t)lines);
    cell->rows = (int)round_up((int64_t)lines * (extent[LAYER] + cell->size[LAYER] - 1), QUAD);
    cell->step[LANE] = 1;
    cell->step[LINE] = quads * QUAD + (cell->run_axis == LANE);
    cell->step[LAYER] = lines * cell->step[LINE];
    cell->centre = 0;
    for (int axis = 0; axis < CELL_AXES; axis++)
        cell->centre += cell->size[axis] / 2 * cell->step[axis];
    cell->lanes = divisor_make((uint32_t)extent[LANE]);
    cell->bands = divisor_make((uint32_t)extent[LINE] / RUN);
    int offsets = quads * QUAD + cell->rows;
    cell->shared_bytes = offsets * (int)sizeof(int64_t) + cell->rows * cell->step[LINE] * word_size;
}

// The axis along which doubling the cell saves the most loads for each voxel, or -1 if it cannot
// grow. Each row is charged a little more than its length, since memory prefers long ones.
static int axis_to_double(MedianCell *cell, const Frame *frame, const int extent[CELL_AXES],
                          int word_size, int budget) {
    enum { ROW_COST = 8 };
    int best = -1;
    double greatest = -1;
    for (int axis = 0; axis < CELL_AXES; axis++) {
        int doubled[CELL_AXES] = {extent[LANE], extent[LINE], extent[LAYER]};
        doubled[axis] *= 2;
        keys_lay_out(cell, doubled, word_size);
        double halo = cell->size[axis] - 1 + (axis == LANE ? ROW_COST : 0);
        bool is_full = axis == LANE && extent[LANE] >= THREADS && cell->size[LANE] <= WARP;
        double share = is_full ? 0 : halo / extent[axis];
        if (extent[axis] < frame->axes[axis].count && cell->shared_bytes <= budget &&
            share > greatest) {
            best = axis;
            greatest = share;
        }
    }
    return best;
}

// Short keys are paired across two bands, so their cells have an even number of those.
static void extent_choose(MedianCell *cell, const Frame *frame, int word_size, int shared_limit,
                          int extent[CELL_AXES]) {
    int lines = dtype_size(cell->sample_type) <= 2 ? 2 * RUN : RUN;
    extent[LANE] = (int)min_i64(WARP, round_up(frame->axes[LANE].count, RUN));
    extent[LINE] = lines;
    extent[LAYER] = 1;
    for (int voxels; (voxels = extent[LANE] * extent[LINE] * extent[LAYER]) < MOST_CELL_VOXELS;) {
        int budget = voxels < THREADS * RUN ? shared_limit : USUAL_SHARED_BYTES;
        int axis = axis_to_double(cell, frame, extent, word_size, budget);
        if (axis < 0)
            break;
        extent[axis] *= 2;
    }
    const int unit[CELL_AXES] = {(int)min_i64(WARP, extent[LANE]), lines, 1};
    for (int axis = 0; axis < CELL_AXES; axis++) {
        int64_t count = frame->axes[axis].count;
        extent[axis] = (int)round_up(divide_up(count, divide_up(count, extent[axis])), unit[axis]);
    }
}

bool median_cell_make(const Kernel *kernel, int shared_limit, bool runs_along_lane,
                      MedianCell *cell) {
    if (kernel->recipe.primitive != PRIMITIVE_MEDIAN)
        return false;
    *cell = (MedianCell){.median = kernel->recipe.median};
    Frame frame = frame_make(kernel);
    if (!window_place(&kernel->recipe.window, &frame, cell))
        return false;
    cell->run_axis = runs_along_lane && cell->size[LINE] == 1 ? LANE : LINE;
    samples_choose(kernel, cell);
    keys_describe(cell);
    cell->source = source_make(kernel, &frame, LANE);
    int64_t first = frame.axes[LANE].origin - cell->size[LANE] / 2;
    cell->skew = (int)((first - cell->source.quad_phase) & (QUAD - 1));
    int extent[CELL_AXES], word_size = kernel_is_wide(kernel) ? 8 : 4;
    extent_choose(cell, &frame, word_size, shared_limit, extent);
    keys_lay_out(cell, extent, word_size);
    return cell->shared_bytes <= shared_limit && grid_make(&frame, extent, &cell->grid) &&
           tail_make(kernel, &frame, &cell->grid, &cell->tail);
}

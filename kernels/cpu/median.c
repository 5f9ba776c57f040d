// The median primitive on the CPU, which pool threads run. It loads the samples under a brick's
// windows into a dense array, where each window is the same list of offsets. The inner loops can
// then run along that array, whatever the window's shape.
#include "kernels/median.h"

#include "kernels/cpu/primitives.h"
#include "kernels/cpu/samples.h"
#include "kernels/cpu/tail.h"

// The last strand may run past the brick's samples and values.
enum { COVER_BYTES = VALUE_BYTES - STRAND_BYTES, SCAN_VOXELS = 256 };

_Static_assert(VALUE_BYTES + sizeof(MedianBrick) <= SAMPLE_BYTES, "both share a thread's memory");
_Static_assert(MAX_MEDIAN_VOXELS * sizeof(double) <= COVER_BYTES, "a brick holds a whole window");

static bool tile_fits(const Kernel *kernel, const int64_t tile[AXES]) {
    int64_t bytes = dtype_size(sample_type(kernel));
    for (int axis = 0; axis < AXES; axis++)
        bytes *= tile[axis] + kernel->recipe.window.size[axis] - 1;
    return bytes <= COVER_BYTES;
}

// Doubles the tile along an axis, and returns false if it cannot grow there.
static bool tile_double(const Kernel *kernel, int64_t tile[AXES], int axis) {
    int64_t before = tile[axis];
    tile[axis] = min_i64(2 * before, kernel->target.box.count[axis]);
    if (!tile_fits(kernel, tile))
        tile[axis] = before;
    return tile[axis] > before;
}

// Rows come first, up to a few strands. Then the filtered axes grow, which shrinks the halo's
// share.
void median_plan(const Kernel *kernel, Bricks *bricks) {
    AxisOrder order = order_of(&kernel->target);
    int64_t *tile = bricks->tile, row = 4 * STRAND_BYTES / dtype_size(sample_type(kernel));
    while (tile[order.axis[0]] < row && tile_double(kernel, tile, order.axis[0]))
        continue;
    for (bool grows = true; grows;) {
        grows = false;
        for (int axis = 0; axis < AXES; axis++)
            if (kernel->recipe.window.size[axis] > 1 && axis != order.axis[0])
                grows |= tile_double(kernel, tile, axis);
    }
    for (int place = 0; place < AXES; place++)
        while (tile_double(kernel, tile, order.axis[place]))
            continue;
}

static void offsets_list(MedianBrick *brick, const Window *window, const View *samples) {
    brick->count = 1;
    brick->centre = brick->offset[0] = 0;
    for (int axis = LAST_AXIS; axis >= 0; axis--) {
        int32_t stride = (int32_t)(samples->stride[axis] / dtype_size(samples->type));
        for (int i = brick->count; i < brick->count * window->size[axis]; i++)
            brick->offset[i] = brick->offset[i - brick->count] + stride;
        brick->count *= window->size[axis];
        brick->centre += window_before(window, axis) * stride;
    }
}

// Batcher's odd-even merge sort, which has MAX_EXCHANGES for the largest window.
static void network_sort(MedianBrick *brick) {
    int count = brick->count;
    for (int run = 1; run < count; run *= 2)
        for (int gap = run; gap > 0; gap /= 2)
            for (int low = gap % run; low + gap < count; low++)
                if ((low & gap) == (gap < run ? gap : 0) && (low ^ (low + gap)) < 2 * run)
                    brick->exchange[brick->exchange_count++] =
                        (Exchange){(uint8_t)low, (uint8_t)(low + gap)};
}

// Drops the exchanges that have no bearing on the middle place.
static void network_prune(MedianBrick *brick) {
    bool matters[MAX_NETWORK_VOXELS] = {false};
    matters[brick->count / 2] = true;
    Exchange *end = brick->exchange + brick->exchange_count, *kept = end;
    for (int i = brick->exchange_count - 1; i >= 0; i--) {
        Exchange exchange = brick->exchange[i];
        if (matters[exchange.low] || matters[exchange.high]) {
            matters[exchange.low] = matters[exchange.high] = true;
            *--kept = exchange;
        }
    }
    brick->exchange_count = (int)(end - kept);
    memmove(brick->exchange, kept, (size_t)brick->exchange_count * sizeof *kept);
}

// A strand may run on into the next rows, so that short rows waste no more than their halo.
static void medians_find(const Worker *worker, MedianBrick *brick, const View *values,
                         int64_t samples, int row_axis) {
    brick->exchange_count = 0;
    if (brick->count <= MAX_NETWORK_VOXELS) {
        network_sort(brick);
        network_prune(brick);
    }
    worker->loops->make_keys(brick, samples);
    AxisOrder order = order_of(values);
    int size = dtype_size(brick->type);
    int64_t rows = box_voxels(&values->box) / values->box.count[row_axis], done = 0;
    for (int64_t row = 0; row < rows; row++) {
        int64_t start = 0, rest = row;
        for (int place = 0; place < AXES; place++) {
            int axis = order.axis[place];
            int64_t count = axis == row_axis ? 1 : values->box.count[axis];
            start += rest % count * values->stride[axis] / size;
            rest /= count;
        }
        for (done = max_i64(done, start); done < start + values->box.count[row_axis];
             done += STRAND_BYTES / size)
            worker->loops->median(brick, done);
    }
}

static uint64_t keys_select(const uint64_t *keys, int count, int rank) {
    RankSearch search = {rank, 0, UINT64_MAX};
    while (search.low < search.high) {
        Sweep sweep = search_next_sweep(&search);
        for (int i = 0; i < count; i++)
            sweep_see(&sweep, keys[i]);
        search_narrow(&search, &sweep);
    }
    return search.low;
}

// The median of the finite samples of the window that starts at `first`, if it has any.
static uint64_t window_fill(MedianBrick *brick, const char *first, uint64_t missing) {
    uint64_t *keys = brick->finite;
    KeyOrder order = key_order(brick->type);
    int size = dtype_size(brick->type), count = 0;
    for (int i = 0; i < brick->count; i++) {
        uint64_t bits = bits_load(first + (int64_t)brick->offset[i] * size, size);
        if (bits_are_finite(brick->type, bits))
            keys[count++] = key_of_bits(&order, bits);
    }
    if (count == 0)
        return missing;
    uint64_t upper = keys_select(keys, count, count / 2);
    uint64_t lower = count % 2 ? upper : keys_select(keys, count, count / 2 - 1);
    return median_between(brick->type, bits_of_key(&order, lower), bits_of_key(&order, upper));
}

// Fills the missing voxels of a row. Vector code first tells which stretches have any.
static void row_fill(const Worker *worker, MedianBrick *brick, char *row, int64_t length) {
    int size = dtype_size(brick->type);
    for (int64_t start = 0; start < length; start += SCAN_VOXELS) {
        Patch stretch =
            patch_dense(row + start * size, brick->type, min_i64(SCAN_VOXELS, length - start), 1);
        int64_t left = worker->loops->count_non_finite(&stretch);
        for (char *at = stretch.data; left > 0; at += size) {
            uint64_t bits = bits_load(at, size);
            if (bits_are_finite(brick->type, bits))
                continue;
            bits_store(at, size, window_fill(brick, brick->keys + (at - brick->values), bits));
            left--;
        }
    }
}

static void missing_fill(const Worker *worker, MedianBrick *brick, const View *values,
                         int64_t samples, int row_axis) {
    int64_t size = dtype_size(brick->type), index[AXES];
    memcpy(brick->values, brick->keys + brick->centre * size,
           (size_t)((samples - brick->centre) * size));
    if (!dtype_is_float(brick->type))
        return;
    memcpy(index, values->box.start, sizeof index);
    do
        row_fill(worker, brick, view_at(values, index), values->box.count[row_axis]);
    while (index_advance_beside(index, &values->box, row_axis));
}

void median_run(Worker *worker, const Box *brick) {
    const Kernel *kernel = worker->kernel;
    const Recipe *recipe = &kernel->recipe;
    AxisOrder order = order_of(&kernel->target);
    Box cover = window_cover(&recipe->window, brick);
    View samples = order_lay_out(order, worker->memory->samples, sample_type(kernel), &cover);
    samples_load(worker, &samples);

    View values = samples;
    values.data = worker->memory->values;
    values.box = *brick;
    MedianBrick *windows = (MedianBrick *)(worker->memory->samples + VALUE_BYTES);
    windows->median = recipe->median;
    windows->type = samples.type;
    windows->keys = samples.data;
    windows->values = values.data;
    offsets_list(windows, &recipe->window, &samples);
    if (recipe->median.replaces == REPLACES_MISSING)
        missing_fill(worker, windows, &values, box_voxels(&cover), order.axis[0]);
    else
        medians_find(worker, windows, &values, box_voxels(&cover), order.axis[0]);
    tail_run(worker, &values);
}

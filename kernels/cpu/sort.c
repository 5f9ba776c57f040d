// The sort primitive on the CPU, which pool threads run. A brick spans the sorted axis, and holds
// its lines one after the other in the thread's own memory.
#include "kernels/sort.h"

#include "kernels/cpu/primitives.h"
#include "kernels/cpu/tail.h"

enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS, LONGEST_INSERTION = 32 };

// A line while it is sorted. Each of the two lists has the line's places in some order.
typedef struct {
    uint64_t key[MAX_SORTED_LENGTH];
    uint16_t places[2][MAX_SORTED_LENGTH];
} Sorter;

// The memory for samples holds the lines in its first half, and their ranks in the second.
enum { HALF_BYTES = SAMPLE_BYTES / 2 };

_Static_assert(sizeof(Sorter) <= VALUE_BYTES, "a thread's memory holds the longest line's keys");
_Static_assert(MAX_SORTED_LENGTH * sizeof(double) <= HALF_BYTES, "and the line itself");

// Lines that are undone lie side by side along the filtered axis, so that they share their halo.
void sort_plan(const Kernel *kernel, Bricks *bricks) {
    const Sort *sort = &kernel->recipe.sort;
    bool undoes = sort->result == SORT_UNDONE;
    int64_t line_size = sort->length * dtype_size(kernel->source.type);
    int64_t lines = (undoes ? FILTERED_BYTES : HALF_BYTES) / line_size;
    Box box = kernel->target.box;
    box.count[sort->axis] = 1;
    AxisOrder order = order_of(&kernel->source);
    order_grow_tile(undoes ? order_with_first(order, LAST_AXIS) : order, &box,
                    max_i64(1, min_i64(lines, PATCH_VOXELS)), bricks->tile);
    bricks->tile[sort->axis] = kernel->target.box.count[sort->axis];
}

static Box box_along(const Box *box, int axis, int64_t start, int64_t count) {
    Box along = *box;
    along.start[axis] = start;
    along.count[axis] = count;
    return along;
}

// A dense view whose lines lie one after the other.
static View lines_lay_out(const Kernel *kernel, void *data, DType type, const Box *box) {
    AxisOrder order = order_with_first(order_of(&kernel->source), kernel->recipe.sort.axis);
    return order_lay_out(order, data, type, box);
}

static const uint16_t *sort_by_insertion(Sorter *sorter, int length) {
    uint16_t *places = sorter->places[0];
    for (int place = 0; place < length; place++) {
        int rank = place;
        for (; rank > 0 && sorter->key[places[rank - 1]] > sorter->key[place]; rank--)
            places[rank] = places[rank - 1];
        places[rank] = (uint16_t)place;
    }
    return places;
}

// A radix sort from the lowest digit up. It skips the digits that all keys share.
static const uint16_t *sort_by_digits(Sorter *sorter, int length) {
    const uint64_t *key = sorter->key;
    uint16_t *from = sorter->places[0], *to = sorter->places[1];
    uint64_t differences = 0;
    for (int place = 0; place < length; place++) {
        from[place] = (uint16_t)place;
        differences |= key[place] ^ key[0];
    }
    for (int shift = 0; shift < 64; shift += DIGIT_BITS) {
        if ((differences >> shift) % DIGITS == 0)
            continue;
        int next[DIGITS + 1] = {0};
        for (int place = 0; place < length; place++)
            next[(key[place] >> shift) % DIGITS + 1]++;
        for (int digit = 1; digit < DIGITS; digit++)
            next[digit] += next[digit - 1];
        for (int i = 0; i < length; i++)
            to[next[(key[from[i]] >> shift) % DIGITS]++] = from[i];
        uint16_t *sorted = to;
        to = from;
        from = sorted;
    }
    return from;
}

// Sorts a dense line stably, and returns the place that each rank comes from.
static const uint16_t *line_sort(Sorter *sorter, const char *line, DType type, int length) {
    SortOrder order = sort_order(type);
    int size = dtype_size(type);
    for (int64_t place = 0; place < length; place++)
        sorter->key[place] = sort_key(&order, bits_load(line + place * size, size));
    return length <= LONGEST_INSERTION ? sort_by_insertion(sorter, length)
                                       : sort_by_digits(sorter, length);
}

static View lines_load(Worker *worker, const Box *brick) {
    const Kernel *kernel = worker->kernel;
    Box box = box_along(brick, kernel->recipe.sort.axis, 0, kernel->recipe.sort.length);
    View lines = lines_lay_out(kernel, worker->memory->samples, kernel->source.type, &box);
    View stored = view_part(&kernel->source, &box);
    view_load(worker, &lines, &stored);
    return lines;
}

static void part_store(Worker *worker, const View *values, const Box *brick) {
    Box box = box_intersect(&values->box, brick);
    if (box_voxels(&box) == 0)
        return;
    View part = view_part(values, &box);
    tail_run(worker, &part);
}

static void ranked_run(Worker *worker, const Box *brick) {
    const Sort *sort = &worker->kernel->recipe.sort;
    Sorter *sorter = (Sorter *)worker->memory->values;
    View sorted = lines_load(worker, brick), ranks = sorted;
    ranks.data += HALF_BYTES;
    ranks.box.start[sort->axis] = sort->length;
    KeyOrder order = key_order(sorted.type);
    int size = dtype_size(sorted.type);
    for (int64_t first = 0; first < box_voxels(&sorted.box); first += sort->length) {
        char *line = sorted.data + first * size;
        const uint16_t *places = line_sort(sorter, line, sorted.type, (int)sort->length);
        for (int64_t rank = 0; rank < sort->length; rank++) {
            bits_store(line + rank * size, size, bits_of_key(&order, sorter->key[places[rank]]));
            bits_store(ranks.data + (first + places[rank]) * size, size, (uint64_t)rank);
        }
    }
    part_store(worker, &sorted, brick);
    part_store(worker, &ranks, brick);
}

static void medians_find(Worker *worker, const Box *brick, double *medians) {
    int64_t length = worker->kernel->recipe.sort.length;
    Sorter *sorter = (Sorter *)worker->memory->values;
    View lines = lines_load(worker, brick);
    for (int64_t i = 0; i < box_voxels(brick); i++) {
        const char *line = lines.data + i * length * dtype_size(lines.type);
        const uint16_t *places = line_sort(sorter, line, lines.type, (int)length);
        medians[i] =
            sorted_median(lines.type, sorter->key[places[(length - 1) / 2]],
                          sorter->key[places[length / 2]], sorter->key[places[length - 1]]);
    }
}

// Lines that are too long to sort here are swept where they lie.
static void medians_run(Worker *worker, const Box *brick) {
    const Kernel *kernel = worker->kernel;
    View medians = lines_lay_out(kernel, worker->memory->samples + HALF_BYTES, DTYPE_F64, brick);
    if (kernel->recipe.sort.length <= MAX_SORTED_LENGTH) {
        medians_find(worker, brick, (double *)medians.data);
    } else {
        int64_t index[AXES];
        memcpy(index, brick->start, sizeof index);
        do
            *(double *)view_at(&medians, index) = voxel_line_median(kernel, index);
        while (index_advance_beside(index, brick, NO_AXIS));
    }
    tail_run(worker, &medians);
}

// Runs the median primitive over the sorted half of the source, into the thread's own memory.
static View sorted_filter(const Worker *worker, const Box *brick) {
    const Kernel *kernel = worker->kernel;
    const Recipe *recipe = &kernel->recipe;
    Box box = box_along(brick, recipe->sort.axis, 0, recipe->sort.length);
    Kernel filter = {
        .recipe = {.primitive = PRIMITIVE_MEDIAN, .window = recipe->window, .copies_bits = true},
        .target = lines_lay_out(kernel, worker->memory->filtered, kernel->source.type, &box),
        .source = kernel->source};
    Bricks bricks = {.tile = {1, 1, 1, 1, 1, 1}};
    median_plan(&filter, &bricks);
    Worker helper = {worker->loops, &filter, &bricks, worker->memory, 0, {0, 0}};
    for (int64_t number = 0; number < box_tile_count(&box, bricks.tile); number++) {
        Box part = box_tile(&box, bricks.tile, number);
        median_run(&helper, &part);
    }
    return filter.target;
}

// Each slab of the brick is loaded with its ranks, which are then replaced by their voxels.
static void undone_run(Worker *worker, const Box *brick) {
    const Kernel *kernel = worker->kernel;
    const Sort *sort = &kernel->recipe.sort;
    View filtered = sorted_filter(worker, brick), ranks = kernel->source;
    ranks.box.start[sort->axis] -= sort->length;
    int size = dtype_size(filtered.type);
    int64_t lines = box_voxels(&filtered.box) / sort->length, tile[AXES];
    memcpy(tile, brick->count, sizeof tile);
    tile[sort->axis] = SAMPLE_BYTES / size / lines;
    for (int64_t number = 0; number < box_tile_count(brick, tile); number++) {
        Box slab = box_tile(brick, tile, number);
        View values = lines_lay_out(kernel, worker->memory->samples, filtered.type, &slab);
        View stored = view_part(&ranks, &slab);
        view_load(worker, &values, &stored);
        char *at = values.data;
        for (int64_t line = 0; line < lines; line++) {
            const char *sorted = filtered.data + line * sort->length * size;
            for (int64_t i = 0; i < slab.count[sort->axis]; i++, at += size)
                bits_store(at, size, bits_load(sorted + bits_load(at, size) * size, size));
        }
        tail_run(worker, &values);
    }
}

void sort_run(Worker *worker, const Box *brick) {
    switch (worker->kernel->recipe.sort.result) {
    case SORT_RANKED: ranked_run(worker, brick); break;
    case SORT_UNDONE: undone_run(worker, brick); break;
    case SORT_MEDIAN: medians_run(worker, brick); break;
    }
}

// Pads, takes and extended axes, as runs of evenly spaced source indices: each is a plain view.
// Copies and takes need nothing more.
#include "kernels/bits.h"
#include "kernels/cpu/worker.h"
#include "kernels/position.h"

// How the indices of a box stand for the source's along one axis.
typedef struct {
    const char *table; // A take's entry for the box's first index, or NULL.
    int64_t table_stride;
    Mode mode; // Without a table, the axis is extended by this.
    int64_t length;
} Lookup;

typedef struct {
    int64_t count;
    int64_t first, step; // The first is INDEX_OF_FILL in a run of the fill value.
} Run;

static Lookup lookup_along(const Kernel *kernel, const Box *box, int axis) {
    const Recipe *recipe = &kernel->recipe;
    if (recipe->primitive == PRIMITIVE_TAKE && axis == recipe->take_axis)
        return (Lookup){.table = view_at(&kernel->indices, box->start),
                        .table_stride = kernel->indices.stride[axis]};
    if (recipe->primitive == PRIMITIVE_PREFILTER && axis == recipe->prefilter.axis)
        return (Lookup){.mode = recipe->prefilter.mode, .length = recipe->prefilter.length};
    const Resample *resample = &recipe->resample;
    for (int row = 0; recipe->primitive == PRIMITIVE_RESAMPLE && row < resample->axis_count; row++)
        if (axis == resample->axis[row])
            return (Lookup){.mode = resample->mode, .length = resample->length[row]};
    return (Lookup){.mode = MODE_GRID_CONSTANT, .length = INT64_MAX};
}

// One axis of a box, on its way to being cut into runs.
typedef struct {
    Lookup lookup;
    int64_t start, end;
    int64_t held_start, held_end;
} Span;

static int64_t span_sample(const Span *span, int64_t index) {
    const Lookup *lookup = &span->lookup;
    int64_t sample =
        lookup->table
            ? *(const int64_t *)(lookup->table + (index - span->start) * lookup->table_stride)
            : mode_extend(lookup->mode, index, lookup->length);
    return sample >= span->held_start && sample < span->held_end ? sample : INDEX_OF_FILL;
}

static Run span_run(const Span *span, int64_t index) {
    if (!span->lookup.table && index >= span->held_start && index < span->held_end)
        return (Run){min_i64(span->end, span->held_end) - index, index, 1};
    Run run = {1, span_sample(span, index), 0};
    for (; index + run.count < span->end; run.count++) {
        int64_t sample = span_sample(span, index + run.count);
        if ((sample == INDEX_OF_FILL) != (run.first == INDEX_OF_FILL))
            break;
        if (run.count == 1)
            run.step = sample - run.first;
        if (sample != run.first + run.count * run.step)
            break;
    }
    return run;
}

View samples_of_fill(Worker *worker, const Box *box) {
    View view = {.data = worker->scratch->fill, .type = sample_type(worker->kernel), .box = *box};
    bits_store(view.data, dtype_size(view.type), worker->fill_bits);
    return view;
}

// Without a view to load, samples go straight to the tail.
static void samples_deliver(Worker *worker, const View *to, const View *samples) {
    if (!to) {
        tail_run(worker, samples);
        return;
    }
    View part = view_part(to, &samples->box);
    view_load(worker, &part, samples);
}

// `samples` is a view of the source that is already cut to one run along each axis before `axis`.
// NOLINTNEXTLINE(misc-no-recursion): one level an axis.
static void samples_cut(Worker *worker, const View *to, const View *samples, int axis) {
    if (axis == AXES) {
        samples_deliver(worker, to, samples);
        return;
    }
    const View *source = &worker->kernel->source;
    const Box *box = &samples->box, *held = &source->box;
    Span span = {lookup_along(worker->kernel, box, axis), box->start[axis],
                 box->start[axis] + box->count[axis], held->start[axis],
                 held->start[axis] + held->count[axis]};
    View part = *samples;
    for (int64_t index = span.start; index < span.end; index += part.box.count[axis]) {
        Run run = span_run(&span, index);
        part.box.start[axis] = index;
        part.box.count[axis] = run.count;
        if (run.first == INDEX_OF_FILL) {
            View fill = samples_of_fill(worker, &part.box);
            samples_deliver(worker, to, &fill);
            continue;
        }
        part.data = samples->data + (run.first - span.held_start) * source->stride[axis];
        part.stride[axis] = run.step * source->stride[axis];
        samples_cut(worker, to, &part, axis + 1);
    }
}

static void samples_visit(Worker *worker, const View *to, const Box *box) {
    View samples = worker->kernel->source;
    if (box_voxels(&samples.box) == 0) {
        samples = samples_of_fill(worker, box);
        samples_deliver(worker, to, &samples);
        return;
    }
    samples.box = *box;
    samples_cut(worker, to, &samples, 0);
}

void samples_load(Worker *worker, const View *to) {
    samples_visit(worker, to, &to->box);
}

void copy_plan(const Kernel *kernel, Bricks *bricks) {
    enum { BRICK_VOXELS = 256 << 10, TAKE_VOXELS = 32 << 10, SIDE = 256 };
    Box box = kernel->target.box;
    Order order = order_of(&kernel->target);
    bool takes = kernel->recipe.primitive == PRIMITIVE_TAKE;
    // A brick of a take reads one line of the table.
    for (int axis = 0; takes && axis < AXES; axis++)
        if (axis != kernel->recipe.take_axis && kernel->indices.stride[axis] != 0)
            box.count[axis] = 1;
    int source_axis = order_of(&kernel->source).axis[0];
    bricks->tile[source_axis] = min_i64(box.count[source_axis], SIDE);
    // Runs along rows are short, and each passes over the whole brick.
    bool takes_columns = takes && (kernel->recipe.take_axis == order.axis[0] ||
                                   kernel->recipe.take_axis == source_axis);
    order_grow_tile(order, &box, takes_columns ? TAKE_VOXELS : BRICK_VOXELS, bricks->tile);
}

void copy_run(Worker *worker, const Box *brick) {
    samples_visit(worker, NULL, brick);
}

#include "kernels/cpu/samples.h"

#include "kernels/bits.h"
#include "kernels/cpu/tail.h"
#include "kernels/window.h"

// How an index along one axis leads to a source index: through a take's table, or a boundary mode.
typedef struct {
    const char *table; // A take's entry for the box's first index, or NULL.
    int64_t table_stride;
    Mode mode; // Without a table, the axis is extended by this.
    int64_t length;
} IndexLookup;

// Consecutive indices whose source indices are evenly spaced, or which are all the fill value.
typedef struct {
    int64_t count;
    int64_t first, step; // The first is INDEX_OF_FILL in a run of the fill value.
} SampleRun;

static IndexLookup lookup_along(const Kernel *kernel, const Box *box, int axis) {
    const Recipe *recipe = &kernel->recipe;
    if (recipe->primitive == PRIMITIVE_TAKE && axis == recipe->take_axis)
        return (IndexLookup){.table = view_at(&kernel->indices, box->start),
                             .table_stride = kernel->indices.stride[axis]};
    if (recipe->primitive == PRIMITIVE_PREFILTER && axis == recipe->prefilter.axis)
        return (IndexLookup){.mode = recipe->prefilter.mode, .length = recipe->prefilter.length};
    if (recipe->window.size[axis] > 1)
        return (IndexLookup){.mode = recipe->window.mode, .length = recipe->window.length[axis]};
    const Resample *resample = &recipe->resample;
    for (int row = 0; row < resample->axis_count; row++)
        if (axis == resample->axis[row])
            return (IndexLookup){.mode = resample->mode, .length = resample->length[row]};
    return (IndexLookup){.mode = MODE_GRID_CONSTANT, .length = INT64_MAX};
}

// One axis of the box that is being read, with the range of indices that the source holds along it.
typedef struct {
    IndexLookup lookup;
    int64_t start, end;
    int64_t held_start, held_end;
} SampleAxis;

static int64_t sample_index(const SampleAxis *along, int64_t index) {
    const IndexLookup *lookup = &along->lookup;
    int64_t sample =
        lookup->table
            ? *(const int64_t *)(lookup->table + (index - along->start) * lookup->table_stride)
            : mode_extend_or_wrap(lookup->mode, index, lookup->length);
    return sample >= along->held_start && sample < along->held_end ? sample : INDEX_OF_FILL;
}

// The longest run that starts at this index.
static SampleRun sample_run_from(const SampleAxis *along, int64_t index) {
    if (!along->lookup.table && index >= along->held_start && index < along->held_end)
        return (SampleRun){min_i64(along->end, along->held_end) - index, index, 1};
    SampleRun run = {1, sample_index(along, index), 0};
    for (; index + run.count < along->end; run.count++) {
        int64_t sample = sample_index(along, index + run.count);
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
    View view = {.data = worker->memory->fill, .type = sample_type(worker->kernel), .box = *box};
    bits_store(view.data, dtype_size(view.type), worker->fill_bits);
    return view;
}

// Loads the samples into their part of `to` or, if that is NULL, passes them to the tail.
static void samples_deliver(Worker *worker, const View *to, const View *samples) {
    if (!to) {
        tail_run(worker, samples);
        return;
    }
    View part = view_part(to, &samples->box);
    view_load(worker, &part, samples);
}

// Cuts `samples` into runs along `axis` and all later axes, and delivers each piece. It is a view
// of the source that has already been cut to one run along each earlier axis.
// NOLINTNEXTLINE(misc-no-recursion): there is one level for each axis.
static void samples_cut(Worker *worker, const View *to, const View *samples, int axis) {
    if (axis == AXES) {
        samples_deliver(worker, to, samples);
        return;
    }
    const View *source = &worker->kernel->source;
    const Box *box = &samples->box, *held = &source->box;
    SampleAxis along = {lookup_along(worker->kernel, box, axis), box->start[axis],
                        box->start[axis] + box->count[axis], held->start[axis],
                        held->start[axis] + held->count[axis]};
    View part = *samples;
    for (int64_t index = along.start; index < along.end; index += part.box.count[axis]) {
        SampleRun run = sample_run_from(&along, index);
        part.box.start[axis] = index;
        part.box.count[axis] = run.count;
        if (run.first == INDEX_OF_FILL) {
            View fill = samples_of_fill(worker, &part.box);
            samples_deliver(worker, to, &fill);
            continue;
        }
        part.data = samples->data + (run.first - along.held_start) * source->stride[axis];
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

void samples_to_tail(Worker *worker, const Box *box) {
    samples_visit(worker, NULL, box);
}

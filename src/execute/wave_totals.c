#include "src/execute/wave_totals.h"

#include "core/clock.h"
#include "kernels/bits.h"
#include "src/plan/slab.h"
#include "src/plan/waves.h"

#include <stdlib.h>
#include <string.h>

// The buffers take the place of the staging memory that lies outside the budget, which is idle
// between waves. No more than MOST_TAKEN indices of a wave are read at once.
enum { BUFFER_BYTES = FREE_STAGING_BYTES / 2, MOST_TAKEN = 32 };

// One rank's work on a wave. It goes through the totals a tile at a time.
typedef struct {
    const WaveAddition *addition;
    Context *context;
    const Graph *graph;
    int axis;
    Queue *queue;
    char *memory;
    View totals; // The tile, over all the running totals.
    // What a stage adds next. Index 0 is for its total so far, and the new values follow that.
    View addends;
} Adder;

static View view_along(const View *view, int axis, int64_t first, int64_t count) {
    Box box = view->box;
    box.start[axis] = first;
    box.count[axis] = count;
    return view_part(view, &box);
}

// The same voxels, numbered from another index.
static View view_numbered_from(View view, int axis, int64_t first) {
    view.box.start[axis] = first;
    return view;
}

static void copy_to_addend(const Adder *adder, const View *total, int64_t addend) {
    View from = view_numbered_from(*total, adder->axis, addend);
    view_copy(&adder->addends, &from, &from.box);
}

static bool await_group(const Adder *adder, TaskGroup *group, Phase phase, Error *error) {
    bool ok = pool_wait(adder->context->workers.pool, group, error);
    context_account(adder->context, phase, group->seconds, group->bytes);
    return ok;
}

static bool read_view(const Adder *adder, Reader *reader, const View *into, Error *error) {
    TaskGroup group = {0};
    bool is_started = reader_start(reader, into, &adder->context->workers, &group, error);
    return await_group(adder, &group, PHASE_READ, error) && is_started;
}

static bool write_totals(const Adder *adder, Error *error) {
    Writer *writer = adder->addition->new_totals;
    TaskGroup group = {0};
    bool is_started = writer_start(writer, &adder->totals, &group, error);
    return await_group(adder, &group, PHASE_WRITE, error) && is_started &&
           writer_record(writer, &adder->totals.box, &(Losses){0}, error);
}

// Combines all of `source` along the axis into `total`, with the kernel that the stage would use.
static bool combine(const Adder *adder, Reducer reducer, const View *source, const View *total,
                    Error *error) {
    Kernel kernel = {.recipe = {.primitive = PRIMITIVE_REDUCE,
                                .reduce = {reducer, {1, 1, 1, 1, 1, 1}, .divisor = 1},
                                .working = DTYPE_F64,
                                .nan_bits = dtype_nan_bits(total->type)},
                     .target = view_numbered_from(*total, adder->axis, 0),
                     .source = view_numbered_from(*source, adder->axis, 0)};
    kernel.recipe.reduce.factor[adder->axis] = source->box.count[adder->axis];
    QueueTotals spent = {0};
    bool idle = false, is_launched = backend_cpu()->launch(adder->queue, &kernel, error);
    bool ok = backend_cpu()->poll(adder->queue, true, &idle, &spent, error) && is_launched;
    context_account(adder->context, PHASE_KERNEL, spent.seconds[PHASE_KERNEL], 0);
    return ok;
}

static const Stage *later_stage(const Adder *adder, int number) {
    return &adder->graph->nodes[adder->addition->pass->waves.stages[number]].stage;
}

// Gives the first stage `count` new addends, which are its source from index `first` on, within one
// group. The total of a group that is then complete goes on to the next stage in the same way.
static bool add_addends(const Adder *adder, int64_t first, int64_t count, Error *error) {
    int axis = adder->axis, last = adder->addition->pass->waves.stage_count - 1;
    for (int number = 0;; number++) {
        const Stage *stage = later_stage(adder, number);
        int64_t factor = stage->recipe.reduce.factor[axis], end = first + count;
        int64_t place =
            number == last ? first / factor : adder->totals.box.count[axis] - last + number;
        View total = view_along(&adder->totals, axis, place, 1);
        bool has_total = first % factor != 0;
        if (has_total)
            copy_to_addend(adder, &total, 0);
        View source = view_along(&adder->addends, axis, !has_total, count + has_total);
        if (!combine(adder, stage->recipe.reduce.reducer, &source, &total, error))
            return false;
        if (number == last || (end % factor != 0 && end < stage->source_shape.length[axis]))
            return true;
        copy_to_addend(adder, &total, 1);
        first /= factor;
        count = 1;
    }
}

static int64_t addend_count(const WaveAddition *addition) {
    return 1 + min_i64(MOST_TAKEN, addition->end - addition->first);
}

static bool add_tile(Adder *adder, const Box *tile, Error *error) {
    const WaveAddition *addition = adder->addition;
    DType type = adder->graph->nodes[pass_root(addition->pass)].type;
    int axis = adder->axis;
    int64_t totals_bytes = box_voxels(tile) * dtype_size(type);
    Box addends = *tile;
    addends.count[axis] = addend_count(addition);
    adder->totals = view_dense(adder->memory, type, tile);
    adder->addends = view_dense(adder->memory + totals_bytes, type, &addends);
    if (!addition->old_totals)
        memset(adder->memory, 0, (size_t)totals_bytes);
    else if (!read_view(adder, addition->old_totals, &adder->totals, error))
        return false;

    int64_t factor = later_stage(adder, 0)->recipe.reduce.factor[axis];
    for (int64_t first = addition->first, count; first < addition->end; first += count) {
        count = min_i64(min_i64(MOST_TAKEN, addition->end - first), factor - first % factor);
        View into = view_numbered_from(view_along(&adder->addends, axis, 1, count), axis,
                                       first - addition->first);
        if (!read_view(adder, addition->wave, &into, error) ||
            !add_addends(adder, first, count, error))
            return false;
    }
    return write_totals(adder, error);
}

// Cuts the totals into tiles that fit the buffers, and that are enough for all ranks. They are
// described as a pass, so that they can be dealt in slabs. `bytes` gets the size of the buffers.
static Pass tile_totals(const WaveAddition *addition, const Graph *graph, int64_t *bytes) {
    int axis = addition->pass->waves.axis;
    Shape shape = waves_totals_shape(graph, addition->pass);
    Pass tiling = {.whole = shape_box(&shape)};
    Box across = tiling.whole;
    across.count[axis] = 1;
    int64_t voxel_bytes = (shape.length[axis] + addend_count(addition)) *
                          dtype_size(graph->nodes[pass_root(addition->pass)].type);
    int64_t share = divide_up(box_voxels(&across), addition->settings->ranks->size);
    box_slab_tile(&across, max_i64(1, min_i64(share, BUFFER_BYTES / voxel_bytes)), tiling.block);
    *bytes = extent_voxels(tiling.block) * voxel_bytes;
    tiling.block[axis] = shape.length[axis];
    tiling.block_count = box_tile_count(&tiling.whole, tiling.block);
    return tiling;
}

static bool add_slab(Adder *adder, Slab *slab, Error *error) {
    for (Box tile; slab_next(slab, &tile, error);) {
        if (box_voxels(&tile) == 0)
            return true;
        if (!add_tile(adder, &tile, error))
            return false;
    }
    return false;
}

bool wave_totals_add(const WaveAddition *addition, Error *error) {
    const Ranks *ranks = addition->settings->ranks;
    const Resumed *resumed = writer_resumed(addition->new_totals);
    Adder adder = {.addition = addition,
                   .context = addition->settings->context,
                   .graph = addition->settings->graph,
                   .axis = addition->pass->waves.axis};
    int64_t bytes = 0;
    Pass tiling = tile_totals(addition, adder.graph, &bytes);
    Slab *slab =
        slab_deal(&tiling, resumed->boxes, resumed->count, ranks->rank, ranks->size, error);
    adder.memory = slab ? memory_new(1, (size_t)bytes, error) : NULL;
    adder.queue =
        adder.memory ? backend_cpu()->queue_open(adder.context->workers.pool, error) : NULL;
    bool ok = adder.queue && add_slab(&adder, slab, error);
    ok = (!adder.queue || backend_cpu()->queue_close(adder.queue, error)) && ok;
    free(adder.memory);
    slab_free(slab);

    double began = clock_seconds();
    ok = ranks_agree(ranks, ok, error) && writer_flush(addition->new_totals, error);
    context_account(adder.context, PHASE_COMMIT, clock_seconds() - began, 0);
    return ok;
}

#include "src/synth/synth.h"

#include "core/memory.h"
#include "src/synth/phantom.h"

#include <stdlib.h>

enum {
    SLOTS = 3,         // One block is painted while two are written.
    LEAST_BLOCKS = 16, // So that even a small volume is shared among several ranks.
    BLOCK_BYTES = 32 << 20,
    TASK_VOXELS = 1 << 17,    // That one worker paints at a time.
    STAGING_BYTES = 256 << 20 // For the chunks that wait to be compressed or written.
};

typedef struct {
    const Shape *shape;
    View view; // Its box is empty while the slot is free.
    int64_t task_tile[AXES];
    TaskGroup group;
} PaintSlot;

typedef struct {
    const OutputSpec *spec;
    const ArraySpec *array;
    const Ranks *ranks;
    Pool *pool;
    Writer *writer;
    Box whole;
    int64_t block[AXES];
    PaintSlot slots[SLOTS];
} Synth;

// A block is made of whole chunks. Its shape follows from the volume alone, and not from the ranks,
// so an earlier run has stored either all of a block or none of it.
static void choose_block(Synth *synth) {
    const int64_t *chunk = synth->array->storage.chunk;
    Box grid = {0};
    for (int axis = 0; axis < AXES; axis++)
        grid.count[axis] = divide_up(synth->whole.count[axis], chunk[axis]);
    int64_t chunk_bytes = extent_voxels(chunk) * dtype_size(synth->array->type);
    box_slab_tile(&grid, min_i64(BLOCK_BYTES / chunk_bytes, box_voxels(&grid) / LEAST_BLOCKS),
                  synth->block);
    for (int axis = 0; axis < AXES; axis++)
        synth->block[axis] = min_i64(synth->block[axis] * chunk[axis], synth->whole.count[axis]);
}

static bool is_stored(const Synth *synth, const Box *block) {
    const Resumed *resumed = writer_resumed(synth->writer);
    for (int64_t i = 0; i < resumed->count; i++) {
        Box both = box_intersect(block, &resumed->boxes[i]);
        if (box_voxels(&both) > 0)
            return true;
    }
    return false;
}

static bool paint_task(const void *context, int64_t index, Error *error) {
    (void)error;
    const PaintSlot *slot = *(const PaintSlot *const *)context;
    Box box = box_tile(&slot->view.box, slot->task_tile, index);
    View part = view_part(&slot->view, &box);
    phantom_paint(slot->shape, &part);
    return true;
}

static bool start_painting(const Synth *synth, PaintSlot *slot, int64_t number, Error *error) {
    Box box = box_tile(&synth->whole, synth->block, number);
    if (is_stored(synth, &box))
        return true;
    DType type = synth->array->type;
    if (!slot->view.data)
        slot->view.data =
            memory_new((size_t)extent_voxels(synth->block), (size_t)dtype_size(type), error);
    if (!slot->view.data)
        return false;
    slot->shape = &synth->array->shape;
    slot->view = view_dense(slot->view.data, type, &box);
    box_slab_tile(&box, TASK_VOXELS, slot->task_tile);
    return pool_submit(synth->pool, &slot->group, paint_task, (const void *)&slot,
                       sizeof(PaintSlot *), box_tile_count(&box, slot->task_tile), error);
}

// Collective.
static bool start_storing(const Synth *synth, PaintSlot *slot, Error *error) {
    if (writer_is_collective(synth->writer))
        return writer_write_together(synth->writer, &slot->view, &slot->group, error);
    return writer_start(synth->writer, &slot->view, &slot->group, error);
}

static bool free_slot(const Synth *synth, PaintSlot *slot, Error *error) {
    bool ok = pool_wait(synth->pool, &slot->group, error) &&
              writer_record(synth->writer, &slot->view.box, &(Losses){0}, error);
    slot->view.box = (Box){0};
    return ok;
}

static void show_progress(const Synth *synth, ProgressEvent event, double share_done) {
    if (synth->ranks->rank == 0)
        callbacks_progress(synth->ranks->callbacks, event, synth->spec->file, share_done);
}

// Collective. False, with the error of a stop, if any rank has been asked to stop.
static bool agree_to_go_on(const Ranks *ranks, Error *stop) {
    StopReason reason = callbacks_stop_reason(ranks->callbacks);
    return ranks_agree(ranks, reason == STOP_NONE || stop_error(reason, stop), stop);
}

// Collective. Ranks go in step, as a collective write needs: each paints a block of its slab, and
// stores the one before. The loop takes SLOTS more turns than there are blocks, to empty the slots.
static bool fill(Synth *synth, Error *error) {
    const Ranks *ranks = synth->ranks;
    int64_t blocks = box_tile_count(&synth->whole, synth->block);
    int64_t share = divide_up(blocks, ranks->size), first = share * ranks->rank;
    show_progress(synth, PROGRESS_BEGIN, 0);
    Error stop = {0};
    bool ok = true;
    for (int64_t i = 0, end = share; i < end + SLOTS; i++) {
        if (i < end && !agree_to_go_on(ranks, &stop))
            end = i;
        PaintSlot *slot = &synth->slots[i % SLOTS],
                  *before = &synth->slots[(i + SLOTS - 1) % SLOTS];
        bool has_block = i < end && first + i < blocks;
        ok = ok && free_slot(synth, slot, error) &&
             (!has_block || start_painting(synth, slot, first + i, error)) &&
             pool_wait(synth->pool, &before->group, error);
        ok = ranks_agree(ranks, ok, error);
        if (!ok)
            break;
        ok = start_storing(synth, before, error);
        show_progress(synth, PROGRESS_UPDATE, (double)i / (double)(share + SLOTS));
    }
    show_progress(synth, PROGRESS_END, 1);
    for (int i = 0; i < SLOTS; i++) {
        ok = pool_wait(synth->pool, &synth->slots[i].group, error) && ok;
        free(synth->slots[i].view.data);
    }
    if (!ranks_agree(ranks, ok, error))
        return false;
    if (stop.status == STATUS_STOPPED && writer_flush(synth->writer, error))
        *error = stop;
    return error->status == STATUS_DONE;
}

bool synth_write(Context *context, OutputSpec spec, Error *error) {
    const Ranks *all = &context->ranks.all;
    spec.job_fingerprint = PHANTOM_VERSION;
    staging_set_limit(&context->staging, STAGING_BYTES);
    if (!ranks_agree(all, context_start_workers(context, context->cores.threads, error), error))
        return false;
    OutputWriter *output =
        output_writer_open(&spec, all, &context->workers, &context->warnings, error);
    warnings_flush(&context->warnings);
    if (!output)
        return false;
    Synth synth = {.spec = &spec,
                   .array = spec.arrays,
                   .ranks = all,
                   .pool = context->workers.pool,
                   .writer = output_writer_array(output),
                   .whole = shape_box(&spec.arrays->shape)};
    choose_block(&synth);
    int64_t moved = 0;
    bool ok =
        fill(&synth, error) && output_writer_commit(output, &(Losses){0}, &moved, &moved, error);
    output_writer_close(output);
    warnings_flush(&context->warnings);
    return ok;
}

#include "src/bench/rig.h"

#include "core/clock.h"
#include "kernels/maths.h"

#include <math.h>
#include <string.h>

enum { PIECE_VOXELS = 8 << 20 };

// A case may take this long for each repeat that is asked for. A slower case gets fewer runs,
// though it is not cut short before its second.
static const double SECONDS_PER_RUN = 0.02;

int64_t rig_bytes(const Shape *shape) {
    BufferLayout layout = buffer_layout(DTYPE_F32, shape->length);
    return (INPUTS + RIG_STAGES) * buffer_layout_bytes(&layout);
}

bool rig_open(Rig *rig, int threads, Error *error) {
    int64_t bytes = (NOISE_PERIOD + PIECE_VOXELS) * (int64_t)sizeof(float);
    rig->host.layout = (BufferLayout){0, bytes, 1, 1};
    if (!rig->backend->select(0, error) || !(rig->pool = pool_start(threads, error)) ||
        !(rig->queue = rig->backend->queue_open(rig->pool, error)) ||
        !backend_cpu()->allocate(&rig->host, error))
        return false;
    rig->is_pinned = rig->backend->pin(rig->host.data, bytes, error);
    return rig->is_pinned;
}

bool rig_release_buffers(Rig *rig, Error *error) {
    bool ok = true;
    for (int i = 0; i < INPUTS; i++)
        ok = rig->backend->release(&rig->input[i], error) && ok;
    for (int i = 0; i < RIG_STAGES; i++)
        ok = rig->backend->release(&rig->stage[i], error) && ok;
    for (int i = 0; i < RIG_TABLES; i++)
        ok = rig->backend->release(&rig->table[i], error) && ok;
    return ok;
}

bool rig_close(Rig *rig, Error *error) {
    bool ok = rig->backend->queue_close(rig->queue, error);
    ok = rig_release_buffers(rig, error) && ok;
    ok = (!rig->is_pinned || rig->backend->unpin(rig->host.data, error)) && ok;
    pool_stop(rig->pool);
    return backend_cpu()->release(&rig->host, error) && ok;
}

bool rig_begin_suite(Rig *rig, const Suite *suite, Error *error) {
    rig->suite = suite;
    return rig_release_buffers(rig, error);
}

BufferLayout unpadded_layout(DType type, const Box *box) {
    return (BufferLayout){0, box_voxels(box) * dtype_size(type), 1, 1};
}

BufferLayout rig_layout(const Rig *rig, DType type, const Box *box) {
    return rig->suite->rows == ROWS_ODD_UNPADDED ? unpadded_layout(type, box)
                                                 : buffer_layout(type, box->count);
}

bool rig_wait(Rig *rig, QueueTotals *totals, Error *error) {
    bool idle = false;
    *totals = (QueueTotals){0};
    return rig->backend->poll(rig->queue, true, &idle, totals, error);
}

Box rig_first_piece(const Rig *rig) {
    Box whole = shape_box(&rig->suite->shape), piece = {0};
    box_slab_tile(&whole, PIECE_VOXELS, piece.count);
    return box_intersect(&piece, &whole);
}

// Fills the host buffer with one period of noise and a piece's length more, so that a piece can
// start at any place in the period.
static void rig_make_noise(Rig *rig) {
    DType type = rig->suite->type;
    int64_t voxels = extent_voxels(rig->suite->shape.length), size = dtype_size(type);
    int64_t count = NOISE_PERIOD + min_i64(voxels, PIECE_VOXELS);
    void *noise = rig->host.data;
    for (int64_t place = 0; place < NOISE_PERIOD; place++) {
        double value = noise_at(type, place);
        if (type == DTYPE_F32)
            ((float *)noise)[place] = (float)value;
        else if (type == DTYPE_U16)
            ((uint16_t *)noise)[place] = (uint16_t)value;
        else
            ((uint8_t *)noise)[place] = (uint8_t)value;
    }
    for (int64_t place = NOISE_PERIOD; place < count; place += NOISE_PERIOD)
        memcpy(rig->host.data + place * size, noise,
               (size_t)(min_i64(NOISE_PERIOD, count - place) * size));
}

// The same memory, starting at the first voxel of a part. The part must be contiguous in C order.
static Buffer buffer_from(const Buffer *buffer, DType type, const Shape *shape, const Box *part) {
    Box whole = shape_box(shape);
    View view = buffer_view(buffer, type, &whole);
    return (Buffer){buffer->layout, view_at(&view, part->start), buffer->pitch};
}

static bool rig_upload_noise(Rig *rig, int input, Error *error) {
    const Suite *suite = rig->suite;
    Box whole = shape_box(&suite->shape), first = rig_first_piece(rig);
    rig_make_noise(rig);
    for (int64_t i = 0; i < box_tile_count(&whole, first.count); i++) {
        Box piece = box_tile(&whole, first.count, i);
        int64_t place = noise_place(&suite->shape, input, piece.start + FIRST_AXIS);
        View from =
            view_dense(rig->host.data + place * dtype_size(suite->type), suite->type, &piece);
        Buffer to = buffer_from(&rig->input[input], suite->type, &suite->shape, &piece);
        if (!rig->backend->upload(rig->queue, &to, &from, error))
            return false;
    }
    return rig_wait(rig, &(QueueTotals){0}, error);
}

const Buffer *rig_input(Rig *rig, int input, Error *error) {
    Buffer *buffer = &rig->input[input];
    if (buffer->data)
        return buffer;
    Box whole = shape_box(&rig->suite->shape);
    buffer->layout = rig_layout(rig, rig->suite->type, &whole);
    bool ok = rig->backend->allocate(buffer, error) &&
              rig->backend->fill(rig->queue, buffer, POISON_BYTE, error) &&
              rig_upload_noise(rig, input, error);
    return ok ? buffer : NULL;
}

const Buffer *rig_stage(Rig *rig, int stage, const BufferLayout *layout, Error *error) {
    Buffer *buffer = &rig->stage[stage];
    const BufferLayout *held = &buffer->layout;
    if (!buffer->data || held->row_axis != layout->row_axis ||
        held->row_bytes != layout->row_bytes ||
        held->rows * held->slices != layout->rows * layout->slices) {
        buffer->layout = *layout;
        if (!rig->backend->release(buffer, error) || !rig->backend->allocate(buffer, error))
            return NULL;
    }
    bool ok = rig->backend->fill(rig->queue, buffer, POISON_BYTE, error) &&
              rig_wait(rig, &(QueueTotals){0}, error);
    return ok ? buffer : NULL;
}

bool rig_table(Rig *rig, int table, View *view, Error *error) {
    Buffer *buffer = &rig->table[table];
    if (!rig->backend->release(buffer, error))
        return false;
    buffer->layout = buffer_layout(view->type, view->box.count);
    if (!rig->backend->allocate(buffer, error) ||
        !rig->backend->upload(rig->queue, buffer, view, error) ||
        !rig_wait(rig, &(QueueTotals){0}, error))
        return false;
    *view = buffer_view(buffer, view->type, &view->box);
    return true;
}

bool rig_sample(Rig *rig, const Buffer *buffer, const Shape *shape, const Box *voxels, int count,
                double *values, Error *error) {
    DType type = rig->suite->type;
    for (int i = 0; i < count; i++) {
        View to = view_dense(rig->host.data + i * dtype_size(type), type, &voxels[i]);
        Buffer from = buffer_from(buffer, type, shape, &voxels[i]);
        if (!rig->backend->download(rig->queue, &to, &from, error))
            return false;
    }
    if (!rig_wait(rig, &(QueueTotals){0}, error))
        return false;
    for (int i = 0; i < count; i++)
        values[i] = load_f64(type, rig->host.data + i * dtype_size(type));
    return true;
}

// A single thread is charged its CPU time, which other programs on its core do not lengthen.
static double rig_clock(const Rig *rig) {
    bool is_one_core = rig->backend->uses_host_memory && pool_threads(rig->pool) == 1;
    return is_one_core ? (double)clock() / CLOCKS_PER_SEC : clock_seconds();
}

bool rig_time(Rig *rig, Enqueue enqueue, const void *work, double *seconds, Error *error) {
    double first_began = rig_clock(rig);
    *seconds = INFINITY;
    for (int run = 0; run < rig->repeats; run++) {
        double began = rig_clock(rig), on_device = 0;
        if (run >= 2 && began - first_began > SECONDS_PER_RUN * rig->repeats)
            break;
        QueueTotals totals;
        if (!enqueue(rig, work, error) || !rig_wait(rig, &totals, error))
            return false;
        for (int phase = 0; phase < PHASE_COUNT; phase++)
            on_device += totals.seconds[phase];
        // The CPU's queue reports how long its threads were busy, which hides any that sat idle.
        // Work that went straight to the pool is in no queue's totals.
        bool has_device_time = !rig->backend->uses_host_memory && on_device > 0;
        *seconds = fmin(*seconds, has_device_time ? on_device : rig_clock(rig) - began);
    }
    return true;
}

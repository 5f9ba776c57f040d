#include "io/array/read/library_read.h"

#include "core/clock.h"
#include "io/array/format_reading.h"
#include "io/array/read/rows.h"

void library_account(const Source *source, int64_t voxels, double began, const ReadCall *call) {
    double share = (double)voxels / (double)max_i64(1, extent_voxels(source->shape.length));
    pool_account(call->workers.pool, call->group,
                 (int64_t)(share * (double)source->stored_bytes + 0.5), clock_seconds() - began);
}

Box library_choose_slabs(const Source *source, const Box *box, int64_t tile[AXES]) {
    Box grid = box_round_out(box, source->chunk), cells = grid;
    for (int axis = 0; axis < AXES; axis++)
        cells.count[axis] /= source->chunk[axis];
    int64_t chunks = LIBRARY_SLAB_BYTES / dtype_size(source->type) / extent_voxels(source->chunk);
    box_slab_tile(&cells, chunks, tile);
    for (int axis = 0; axis < AXES; axis++)
        tile[axis] *= source->chunk[axis];
    return grid;
}

static bool read_dense(Source *source, const View *into, const ReadCall *call, Error *error) {
    double began = clock_seconds();
    bool ok =
        source->format->reading->read(source, into, error) && source_check_unchanged(source, error);
    library_account(source, box_voxels(&into->box), began, call);
    return ok;
}

static bool read_through_buffer(Source *source, const View *into, const ReadCall *call,
                                Error *error) {
    int64_t tile[AXES];
    Box grid = library_choose_slabs(source, &into->box, tile);
    int64_t bytes = min_i64(extent_voxels(tile), box_voxels(&into->box)) * dtype_size(into->type);
    void *buffer = staging_take(call->workers.staging, bytes, error);
    if (!buffer)
        return false;
    bool ok = true;
    for (int64_t i = 0, count = box_tile_count(&grid, tile); ok && i < count; i++) {
        Box slab = box_tile(&grid, tile, i), wanted = box_intersect(&slab, &into->box);
        View dense = view_dense(buffer, into->type, &wanted);
        ok = read_dense(source, &dense, call, error);
        if (ok)
            view_copy(into, &dense, &wanted);
    }
    staging_give(call->workers.staging, buffer, bytes);
    return ok;
}

bool library_read(Source *source, const View *into, const ReadCall *call, Error *error) {
    return source_open_file(source, error) &&
           (view_is_dense(into) ? read_dense : read_through_buffer)(source, into, call, error);
}

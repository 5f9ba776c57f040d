// Reads through HDF5's own pipeline: other filters, conversions, and tangled virtual mappings.
#include "core/clock.h"
#include "io/read/handles.h"

#include <string.h>

enum { SLAB_BYTES = 4 << 20 };

// Called straight after HDF5, whose error stack it reads.
static bool check_read(const Source *source, bool ok, Error *error) {
    Text cause = hdf5_cause();
    if (!file_check_unchanged(source->file, source->descriptor, error))
        return false;
    return ok || error_fail(error, "cannot read '%s' in '%s', which may be corrupt: %s",
                            source->dataset, source->file->path, cause.text);
}

static void account(const Source *source, int64_t voxels, double began, const Reading *reading) {
    double share = (double)voxels / (double)max_i64(1, extent_voxels(source->shape.length));
    pool_account(reading->workers.pool, reading->group,
                 (int64_t)(share * (double)source->stored_bytes + 0.5), clock_seconds() - began);
}

static hid_t space_of_box(const Box *box, int rank) {
    hsize_t dims[AXES];
    hdf5_dims(box->count, rank, dims);
    return H5Screate_simple(rank, dims, NULL);
}

static bool read_dense(const Source *source, const View *into, const Reading *reading,
                       Error *error) {
    double began = clock_seconds();
    // Where the file asks for no fill, HDF5 leaves unwritten voxels as it finds them.
    memset(into->data, 0, (size_t)(box_voxels(&into->box) * dtype_size(into->type)));
    hid_t memory = space_of_box(&into->box, source->shape.rank);
    hid_t type = hdf5_type_of(into->type);
    hid_t stored = memory < 0 ? memory : H5Dget_space(source->handle);
    bool ok = stored >= 0 && hdf5_select_box(stored, source->shape.rank, &into->box) &&
              H5Dread(source->handle, type, memory, stored, H5P_DEFAULT, into->data) >= 0;
    ok = check_read(source, ok, error);
    hdf5_release(stored);
    hdf5_release(memory);
    account(source, box_voxels(&into->box), began, reading);
    return ok;
}

// Whole chunks, so that none is decoded twice.
static bool read_through_buffer(const Source *source, const View *into, const Reading *reading,
                                Error *error) {
    Box grid = box_round_out(&into->box, source->chunk), cells = grid;
    int64_t tile[AXES], width = dtype_size(into->type);
    for (int axis = 0; axis < AXES; axis++)
        cells.count[axis] /= source->chunk[axis];
    box_slab_tile(&cells, SLAB_BYTES / width / extent_voxels(source->chunk), tile);
    for (int axis = 0; axis < AXES; axis++)
        tile[axis] *= source->chunk[axis];
    int64_t bytes = min_i64(extent_voxels(tile), box_voxels(&into->box)) * width;
    void *buffer = staging_take(reading->workers.staging, bytes, error);
    if (!buffer)
        return false;
    bool ok = true;
    for (int64_t i = 0, count = box_tile_count(&grid, tile); ok && i < count; i++) {
        Box slab = box_tile(&grid, tile, i), wanted = box_intersect(&slab, &into->box);
        View dense = view_dense(buffer, into->type, &wanted);
        ok = read_dense(source, &dense, reading, error);
        if (ok)
            view_copy(into, &dense, &wanted);
    }
    staging_give(reading->workers.staging, buffer, bytes);
    return ok;
}

bool stock_read(Source *source, const View *into, const Reading *reading, Error *error) {
    return handles_open(source, true, error) &&
           (view_is_dense(into) ? read_dense : read_through_buffer)(source, into, reading, error);
}

// The part of `outer` within `box`, as a selection in an array that holds just the box.
static hid_t select_within(hid_t outer, hid_t window, const Box *box, int rank) {
    hid_t whole = space_of_box(box, rank);
    hid_t part = whole < 0 ? whole : H5Sselect_project_intersection(window, whole, outer);
    hdf5_release(whole);
    return part;
}

static bool read_selection_dense(const Source *source, hid_t inner, hid_t outer, const View *into,
                                 const Reading *reading, Error *error) {
    double began = clock_seconds();
    int rank = H5Sget_simple_extent_ndims(outer);
    hid_t window = rank < 0 ? H5I_INVALID_HID : H5Scopy(outer);
    bool ok = window >= 0 && hdf5_select_box(window, rank, &into->box);
    hid_t memory = ok ? select_within(outer, window, &into->box, rank) : H5I_INVALID_HID;
    hid_t stored = memory < 0 ? memory : H5Sselect_project_intersection(outer, inner, window);
    hssize_t voxels = stored < 0 ? -1 : H5Sget_select_npoints(stored);
    ok = voxels == 0 || (voxels > 0 && H5Dread(source->handle, hdf5_type_of(into->type), memory,
                                               stored, H5P_DEFAULT, into->data) >= 0);
    ok = check_read(source, ok, error);
    hdf5_release(stored);
    hdf5_release(memory);
    hdf5_release(window);
    account(source, max_i64(0, voxels), began, reading);
    return ok;
}

bool stock_read_selection(Source *source, hid_t inner, hid_t outer, const View *into,
                          const Reading *reading, Error *error) {
    if (!handles_open(source, true, error))
        return false;
    if (view_is_dense(into))
        return read_selection_dense(source, inner, outer, into, reading, error);
    int64_t tile[AXES];
    box_slab_tile(&into->box, SLAB_BYTES / dtype_size(into->type), tile);
    int64_t bytes = extent_voxels(tile) * dtype_size(into->type);
    void *buffer = staging_take(reading->workers.staging, bytes, error);
    if (!buffer)
        return false;
    bool ok = true;
    for (int64_t i = 0, count = box_tile_count(&into->box, tile); ok && i < count; i++) {
        Box slab = box_tile(&into->box, tile, i);
        View dense = view_dense(buffer, into->type, &slab);
        view_copy(&dense, into, &slab);
        ok = read_selection_dense(source, inner, outer, &dense, reading, error);
        view_copy(into, &dense, &slab);
    }
    staging_give(reading->workers.staging, buffer, bytes);
    return ok;
}

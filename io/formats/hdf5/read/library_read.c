// Reads through HDF5's own pipeline: other filters, conversions, and tangled virtual mappings.
#include "core/clock.h"
#include "io/file/open_files.h"

#include <stdlib.h>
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

// Tiles of whole chunks, so that none is decoded twice. Returns the box that they cut up.
static Box choose_slabs(const Source *source, const Box *box, int64_t tile[AXES]) {
    Box grid = box_round_out(box, source->chunk), cells = grid;
    for (int axis = 0; axis < AXES; axis++)
        cells.count[axis] /= source->chunk[axis];
    box_slab_tile(&cells, SLAB_BYTES / dtype_size(source->type) / extent_voxels(source->chunk),
                  tile);
    for (int axis = 0; axis < AXES; axis++)
        tile[axis] *= source->chunk[axis];
    return grid;
}

static bool read_through_buffer(const Source *source, const View *into, const Reading *reading,
                                Error *error) {
    int64_t tile[AXES];
    Box grid = choose_slabs(source, &into->box, tile);
    int64_t bytes = min_i64(extent_voxels(tile), box_voxels(&into->box)) * dtype_size(into->type);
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

bool library_read(Source *source, const View *into, const Reading *reading, Error *error) {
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

// The voxels that `stored` selects in a source go to where `memory` selects in a dense view.
typedef struct {
    Source *source;
    hid_t stored, memory;
    const View *into;
    const Reading *reading;
} Transfer;

static bool selection_bounds(hid_t selection, int rank, Box *bounds) {
    hsize_t first[AXES], last[AXES];
    *bounds = (Box){.count = {1, 1, 1, 1, 1, 1}};
    if (H5Sget_select_bounds(selection, first, last) < 0)
        return false;
    for (int i = 0; i < rank; i++) {
        bounds->start[AXES - rank + i] = (int64_t)first[i];
        bounds->count[AXES - rank + i] = (int64_t)(last[i] - first[i]) + 1;
    }
    return true;
}

typedef struct {
    const void *data;
    size_t bytes;
} Packed;

static herr_t give_packed(const void **data, size_t *bytes, void *context) {
    const Packed *packed = context;
    *data = packed->data;
    *bytes = packed->bytes;
    return 0;
}

// Reads all of `slab`, and moves the `voxels` that `from` selects in it to where `to` selects.
static bool move_selected(const Transfer *transfer, const Box *slab, hid_t from, hid_t to,
                          int64_t voxels, Error *error) {
    const Reading *reading = transfer->reading;
    DType type = transfer->into->type;
    size_t width = (size_t)dtype_size(type);
    char *buffer = memory_new((size_t)(voxels + box_voxels(slab)), width, error);
    if (!buffer)
        return false;
    Packed packed = {buffer, (size_t)voxels * width};
    View whole = view_dense(buffer + packed.bytes, type, slab);
    bool ok = source_start(transfer->source, &whole, reading, error);
    ok = pool_wait(reading->workers.pool, reading->group, error) && ok &&
         check_read(transfer->source,
                    H5Dgather(from, whole.data, hdf5_type_of(type), packed.bytes, buffer, NULL,
                              NULL) >= 0 &&
                        H5Dscatter(give_packed, &packed, hdf5_type_of(type), to,
                                   transfer->into->data) >= 0,
                    error);
    free(buffer);
    return ok;
}

static bool pick_from_slab(const Transfer *transfer, const Box *slab, Error *error) {
    int rank = transfer->source->shape.rank;
    hid_t window = H5Scopy(transfer->stored);
    bool ok = window >= 0 && hdf5_select_box(window, rank, slab);
    hid_t from = ok ? select_within(transfer->stored, window, slab, rank) : H5I_INVALID_HID;
    hid_t to = from < 0
                   ? from
                   : H5Sselect_project_intersection(transfer->stored, transfer->memory, window);
    hssize_t voxels = to < 0 ? -1 : H5Sget_select_npoints(to);
    ok = voxels == 0 || (voxels > 0 ? move_selected(transfer, slab, from, to, voxels, error)
                                    : check_read(transfer->source, false, error));
    hdf5_release(to);
    hdf5_release(from);
    hdf5_release(window);
    return ok;
}

// H5Dread() would search for a virtual source's own sources by other rules than the catalog's, and
// give fill values for any that it missed.
static bool pick_from_mosaic(const Transfer *transfer, Error *error) {
    Box bounds;
    if (!selection_bounds(transfer->stored, transfer->source->shape.rank, &bounds))
        return check_read(transfer->source, false, error);
    int64_t tile[AXES];
    Box grid = choose_slabs(transfer->source, &bounds, tile);
    for (int64_t i = 0, count = box_tile_count(&grid, tile); i < count; i++) {
        Box slab = box_tile(&grid, tile, i), wanted = box_intersect(&slab, &bounds);
        if (!pick_from_slab(transfer, &wanted, error))
            return false;
    }
    return true;
}

static bool read_selected(const Transfer *transfer, int64_t voxels, Error *error) {
    const Source *source = transfer->source;
    if (source->kind == SOURCE_MOSAIC)
        return pick_from_mosaic(transfer, error);
    double began = clock_seconds();
    bool ok =
        check_read(source,
                   H5Dread(source->handle, hdf5_type_of(transfer->into->type), transfer->memory,
                           transfer->stored, H5P_DEFAULT, transfer->into->data) >= 0,
                   error);
    account(source, voxels, began, transfer->reading);
    return ok;
}

static bool read_selection_dense(Source *source, hid_t inner, hid_t outer, const View *into,
                                 const Reading *reading, Error *error) {
    int rank = H5Sget_simple_extent_ndims(outer);
    hid_t window = rank < 0 ? H5I_INVALID_HID : H5Scopy(outer);
    bool ok = window >= 0 && hdf5_select_box(window, rank, &into->box);
    hid_t memory = ok ? select_within(outer, window, &into->box, rank) : H5I_INVALID_HID;
    hid_t stored = memory < 0 ? memory : H5Sselect_project_intersection(outer, inner, window);
    hssize_t voxels = stored < 0 ? -1 : H5Sget_select_npoints(stored);
    Transfer transfer = {source, stored, memory, into, reading};
    ok = voxels == 0 ||
         (voxels > 0 ? read_selected(&transfer, voxels, error) : check_read(source, false, error));
    hdf5_release(stored);
    hdf5_release(memory);
    hdf5_release(window);
    return ok;
}

bool library_read_selection(Source *source, hid_t inner, hid_t outer, const View *into,
                            const Reading *reading, Error *error) {
    if (source->kind != SOURCE_MOSAIC && !handles_open(source, true, error))
        return false;
    if (view_is_dense(into))
        return read_selection_dense(source, inner, outer, into, reading, error);
    int64_t tile[AXES];
    box_slab_tile(&into->box, SLAB_BYTES / dtype_size(into->type), tile);
    // Not staging memory, which a mosaic's chunks would then wait for.
    void *buffer = memory_new((size_t)extent_voxels(tile), (size_t)dtype_size(into->type), error);
    bool ok = buffer != NULL;
    for (int64_t i = 0, count = box_tile_count(&into->box, tile); ok && i < count; i++) {
        Box slab = box_tile(&into->box, tile, i);
        View dense = view_dense(buffer, into->type, &slab);
        view_copy(&dense, into, &slab);
        ok = read_selection_dense(source, inner, outer, &dense, reading, error);
        view_copy(into, &dense, &slab);
    }
    free(buffer);
    return ok;
}

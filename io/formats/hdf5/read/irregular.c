#include "io/formats/hdf5/read/irregular.h"

#include "core/clock.h"
#include "io/array/read/dispatch.h"
#include "io/array/read/library_read.h"
#include "io/array/read/rows.h"
#include "io/formats/hdf5/read/state.h"

#include <stdlib.h>

// Call it straight after HDF5, with whether that succeeded.
static bool check_read(const Source *source, bool ok, Error *error) {
    return ok ? source_check_unchanged(source, error) : state_fail_read(source, error);
}

// The part of `outer` within `box`, as a selection in an array that holds just the box.
static hid_t select_within(hid_t outer, hid_t window, const Box *box, int rank) {
    hid_t whole = hdf5_space_of_box(box, rank);
    hid_t part = whole < 0 ? whole : H5Sselect_project_intersection(window, whole, outer);
    hdf5_release(whole);
    return part;
}

// The voxels that `stored` selects in a source go to where `memory` selects in a dense view.
typedef struct {
    Source *source;
    hid_t stored, memory;
    const View *into;
    const ReadCall *call;
} SelectedRead;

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
} GatheredVoxels;

static herr_t give_gathered(const void **data, size_t *bytes, void *context) {
    const GatheredVoxels *gathered = context;
    *data = gathered->data;
    *bytes = gathered->bytes;
    return 0;
}

// Reads all of `slab`, and moves the `voxels` that `from` selects in it to where `to` selects.
static bool move_selected(const SelectedRead *read, const Box *slab, hid_t from, hid_t to,
                          int64_t voxels, Error *error) {
    const ReadCall *call = read->call;
    DType type = read->into->type;
    size_t width = (size_t)dtype_size(type);
    char *buffer = memory_new((size_t)(voxels + box_voxels(slab)), width, error);
    if (!buffer)
        return false;
    GatheredVoxels gathered = {buffer, (size_t)voxels * width};
    View whole = view_dense(buffer + gathered.bytes, type, slab);
    bool ok = dispatch_read(read->source, &whole, call, error);
    ok = pool_wait(call->workers.pool, call->group, error) && ok &&
         check_read(read->source,
                    H5Dgather(from, whole.data, hdf5_type_of(type), gathered.bytes, buffer, NULL,
                              NULL) >= 0 &&
                        H5Dscatter(give_gathered, &gathered, hdf5_type_of(type), to,
                                   read->into->data) >= 0,
                    error);
    free(buffer);
    return ok;
}

static bool pick_from_slab(const SelectedRead *read, const Box *slab, Error *error) {
    int rank = read->source->shape.rank;
    hid_t window = H5Scopy(read->stored);
    bool ok = window >= 0 && hdf5_select_box(window, rank, slab);
    hid_t from = ok ? select_within(read->stored, window, slab, rank) : H5I_INVALID_HID;
    hid_t to = from < 0 ? from : H5Sselect_project_intersection(read->stored, read->memory, window);
    hssize_t voxels = to < 0 ? -1 : H5Sget_select_npoints(to);
    ok = voxels == 0 || (voxels > 0 ? move_selected(read, slab, from, to, voxels, error)
                                    : check_read(read->source, false, error));
    hdf5_release(to);
    hdf5_release(from);
    hdf5_release(window);
    return ok;
}

// A source that is virtual too is read in slabs, from which the selected voxels are picked.
// H5Dread() would search for its sources by other rules than ours, and give fill values for any
// that it missed.
static bool pick_from_composite(const SelectedRead *read, Error *error) {
    Box bounds;
    if (!selection_bounds(read->stored, read->source->shape.rank, &bounds))
        return check_read(read->source, false, error);
    int64_t tile[AXES];
    Box grid = library_choose_slabs(read->source, &bounds, tile);
    for (int64_t i = 0, count = box_tile_count(&grid, tile); i < count; i++) {
        Box slab = box_tile(&grid, tile, i), wanted = box_intersect(&slab, &bounds);
        if (!pick_from_slab(read, &wanted, error))
            return false;
    }
    return true;
}

static bool read_selected(const SelectedRead *read, int64_t voxels, Error *error) {
    const Source *source = read->source;
    if (source->kind == SOURCE_COMPOSITE)
        return pick_from_composite(read, error);
    double began = clock_seconds();
    bool ok = check_read(source,
                         H5Dread(state_of(source)->dataset, hdf5_type_of(read->into->type),
                                 read->memory, read->stored, H5P_DEFAULT, read->into->data) >= 0,
                         error);
    library_account(source, voxels, began, read->call);
    return ok;
}

static bool read_selection_dense(Source *source, hid_t inner, hid_t outer, const View *into,
                                 const ReadCall *call, Error *error) {
    int rank = H5Sget_simple_extent_ndims(outer);
    hid_t window = rank < 0 ? H5I_INVALID_HID : H5Scopy(outer);
    bool ok = window >= 0 && hdf5_select_box(window, rank, &into->box);
    hid_t memory = ok ? select_within(outer, window, &into->box, rank) : H5I_INVALID_HID;
    hid_t stored = memory < 0 ? memory : H5Sselect_project_intersection(outer, inner, window);
    hssize_t voxels = stored < 0 ? -1 : H5Sget_select_npoints(stored);
    SelectedRead read = {source, stored, memory, into, call};
    ok = voxels == 0 ||
         (voxels > 0 ? read_selected(&read, voxels, error) : check_read(source, false, error));
    hdf5_release(stored);
    hdf5_release(memory);
    hdf5_release(window);
    return ok;
}

bool irregular_read(const CompositePiece *piece, const View *into, const ReadCall *call,
                    Error *error) {
    Source *source = piece->source;
    const IrregularMapping *mapping = piece->irregular;
    hid_t inner = mapping->inner, outer = mapping->outer;
    if (source->kind != SOURCE_COMPOSITE && state_open_dataset(source, error) < 0)
        return false;
    if (view_is_dense(into))
        return read_selection_dense(source, inner, outer, into, call, error);
    int64_t tile[AXES];
    box_slab_tile(&into->box, LIBRARY_SLAB_BYTES / dtype_size(into->type), tile);
    // This is not staging memory, or the chunks of a nested virtual dataset would wait for it.
    void *buffer = memory_new((size_t)extent_voxels(tile), (size_t)dtype_size(into->type), error);
    bool ok = buffer != NULL;
    for (int64_t i = 0, count = box_tile_count(&into->box, tile); ok && i < count; i++) {
        Box slab = box_tile(&into->box, tile, i);
        View dense = view_dense(buffer, into->type, &slab);
        view_copy(&dense, into, &slab);
        ok = read_selection_dense(source, inner, outer, &dense, call, error);
        view_copy(into, &dense, &slab);
    }
    free(buffer);
    return ok;
}

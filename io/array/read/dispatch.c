#include "io/array/read/dispatch.h"

#include "io/array/format_reading.h"
#include "io/array/read/cells.h"
#include "io/array/read/chunked.h"
#include "io/array/read/composite.h"
#include "io/array/read/contiguous.h"
#include "io/array/read/fill.h"
#include "io/array/read/library_read.h"
#include "io/array/read/list_cells.h"

// How many indices from the nth are consecutive in the source and evenly spaced in the composite.
static int64_t run_length(const IndexRange *outer, const IndexRange *inner, int64_t n,
                          int64_t end) {
    int64_t length = end - n;
    if (outer->block > 1)
        length = min_i64(length, outer->block - n % outer->block);
    if (inner->stride > 1)
        length = min_i64(length, inner->block - n % inner->block);
    return length;
}

// Cuts `part` of a piece into boxes of the piece's source, an axis at a time, and starts to read
// each. `run` is the view of such a box, and has been filled in for the axes before `axis`.
static bool start_runs(const CompositePiece *piece, const Box *part, int axis, const View *into,
                       View run, const ReadCall *call, Error *error) {
    if (axis == AXES)
        return dispatch_read(piece->source, &run, call, error);
    const IndexRange *outer = &piece->outer[axis], *inner = &piece->inner[axis];
    int along = piece->inner_axis[axis];
    char *origin = run.data;
    int64_t end = part->start[axis] + part->count[axis];
    for (int64_t n = part->start[axis]; n < end; n += run.box.count[along]) {
        run.data = origin + (range_index(outer, n) - into->box.start[axis]) * into->stride[axis];
        run.box.start[along] = range_index(inner, n);
        run.box.count[along] = run_length(outer, inner, n, end);
        run.stride[along] = into->stride[axis] * (outer->block == 1 ? outer->stride : 1);
        if (!start_runs(piece, part, axis + 1, into, run, call, error))
            return false;
    }
    return true;
}

// Pieces that may overlap are never taken to cover the box, since their voxels cannot be added up.
static bool is_covered(const Composite *composite, size_t first, size_t end, const Box *box) {
    int64_t voxels = 0;
    for (size_t i = first; i < end && !composite->may_overlap; i++) {
        Box part = composite_piece_within(&composite->pieces[i], box);
        voxels += box_voxels(&part);
    }
    return voxels == box_voxels(box);
}

static bool start_composite(Source *source, const View *into, const ReadCall *call, Error *error) {
    const Composite *composite = source->composite;
    Pool *pool = call->workers.pool;
    size_t first, end;
    composite_find_nearby(composite, &into->box, &first, &end);
    bool ok = is_covered(composite, first, end, &into->box) ||
              (fill_start(source, into, call, error) && pool_wait(pool, call->group, error));
    for (size_t i = first; ok && i < end; i++) {
        const CompositePiece *piece = &composite->pieces[i];
        Box part = composite_piece_within(piece, &into->box);
        if (box_voxels(&part) == 0)
            continue;
        ok = !composite->may_overlap || pool_wait(pool, call->group, error);
        if (ok && piece->irregular)
            ok = source->format->reading->read_piece(piece, into, call, error);
        else if (ok)
            ok = start_runs(piece, &part, 0, into, *into, call, error);
    }
    return ok;
}

// Only a box that comes from chunks alone can be listed, each voxel of it from one.
static bool may_list(const Source *source, const Box *box) {
    if (source->kind != SOURCE_COMPOSITE)
        return source->kind == SOURCE_CHUNKED || source->kind == SOURCE_FILE_GRID;
    size_t first, end;
    composite_find_nearby(source->composite, box, &first, &end);
    return is_covered(source->composite, first, end, box);
}

bool dispatch_read(Source *source, const View *into, const ReadCall *call, Error *error) {
    Box whole = shape_box(&source->shape);
    if (box_voxels(&into->box) == 0)
        return true;
    if (call->list && (call->list->is_unusable || !may_list(source, &into->box))) {
        call->list->is_unusable = true;
        return true;
    }
    switch (source->kind) {
    case SOURCE_UNWRITTEN: return fill_start(source, into, call, error);
    case SOURCE_CONTIGUOUS:
        return contiguous_start(source, &whole, &source->segments, into, call, error);
    case SOURCE_CHUNKED: return chunked_start(source, into, call, error);
    case SOURCE_FILE_GRID:
        return call->list ? cells_list(call->list, source, into, error)
                          : cells_start(source, into, call, error);
    case SOURCE_COMPOSITE: return start_composite(source, into, call, error);
    default: return library_read(source, into, call, error);
    }
}

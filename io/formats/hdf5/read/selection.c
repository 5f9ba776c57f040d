#include "io/formats/hdf5/read/selection.h"

// A reshaping mapping is left to HDF5 if its pieces would be smaller than this, or more of them
// would each decode the same chunk.
enum { LEAST_PIECE_VOXELS = 1024, MOST_PIECES_A_CHUNK = 8 };

static IndexRange range_of_hyperslab(hsize_t start, hsize_t stride, hsize_t count, hsize_t block) {
    bool endless = count == H5S_UNLIMITED || block == H5S_UNLIMITED;
    int64_t length = endless ? ENDLESS : (int64_t)(count * block);
    if (count == 1 || stride <= block)
        return range_dense((int64_t)start, length);
    return (IndexRange){(int64_t)start, (int64_t)stride, (int64_t)block, length};
}

bool selection_read(hid_t space, const Shape *shape, SpaceSelection *selection) {
    *selection = (SpaceSelection){.regular = true, .endless_axis = -1};
    for (int axis = 0; axis < AXES; axis++)
        selection->range[axis] = range_dense(0, shape->length[axis]);
    if (H5Sget_select_type(space) == H5S_SEL_ALL)
        return true;
    if (H5Sget_simple_extent_ndims(space) != shape->rank)
        return false;
    hsize_t start[AXES], stride[AXES], count[AXES], block[AXES], last[AXES];
    selection->regular = H5Sis_regular_hyperslab(space) > 0;
    if ((selection->regular ? H5Sget_regular_hyperslab(space, start, stride, count, block)
                            : H5Sget_select_bounds(space, start, last)) < 0)
        return false;
    for (int i = 0, axis = AXES - shape->rank; axis < AXES; i++, axis++) {
        selection->range[axis] =
            selection->regular ? range_of_hyperslab(start[i], stride[i], count[i], block[i])
                               : range_dense((int64_t)start[i], (int64_t)(last[i] - start[i] + 1));
        if (selection->range[axis].length == ENDLESS)
            selection->endless_axis = axis;
    }
    return true;
}

int64_t selection_voxels(const SpaceSelection *selection, hid_t space) {
    int64_t voxels = 1;
    for (int axis = 0; axis < AXES; axis++)
        if (__builtin_mul_overflow(voxels, selection->range[axis].length, &voxels))
            return -1;
    return selection->regular ? voxels : H5Sget_select_npoints(space);
}

hid_t selection_copy(hid_t space, const SpaceSelection *selection, const Shape *shape) {
    hsize_t dims[AXES], start[AXES], count[AXES];
    for (int i = 0, axis = AXES - shape->rank; axis < AXES; i++, axis++) {
        dims[i] = (hsize_t)shape->length[axis];
        start[i] = (hsize_t)selection->range[axis].start;
        count[i] = (hsize_t)range_end(&selection->range[axis]) - start[i];
    }
    hid_t copy = H5Sget_select_type(space) == H5S_SEL_ALL ? H5Screate(H5S_SIMPLE) : H5Scopy(space);
    if (copy >= 0 && H5Sset_extent_simple(copy, shape->rank, dims, NULL) >= 0 &&
        H5Sselect_hyperslab(copy, H5S_SELECT_AND, start, NULL, count, NULL) >= 0)
        return copy;
    hdf5_release(copy);
    return H5I_INVALID_HID;
}

// Pairs axes off in order: first those longer than 1, whose lengths must agree, then the rest.
static bool match_axes(const SpaceSelection *outer, const SpaceSelection *inner,
                       CompositePiece *piece) {
    int next[2] = {0, 0};
    for (int axis = 0; axis < AXES; axis++) {
        int64_t length = outer->range[axis].length;
        int *along = &next[length > 1];
        while (*along < AXES && (inner->range[*along].length > 1) != (length > 1))
            ++*along;
        if (*along == AXES || inner->range[*along].length != length)
            return false;
        piece->outer[axis] = outer->range[axis];
        piece->inner[axis] = inner->range[*along];
        piece->inner_axis[axis] = (*along)++;
    }
    return true;
}

// A selection that skips indices is read as one run after another. That is too slow if several runs
// lie in one chunk, which each would decode again, or if it skips along the last axis, which would
// make a task of every few voxels.
static bool runs_are_cheap(const SpaceSelection *inner, const Source *source) {
    for (int axis = 0; axis < AXES; axis++) {
        const IndexRange *range = &inner->range[axis];
        if (range->stride > 1 && (axis == LAST_AXIS || range->stride < source->chunk[axis]))
            return false;
    }
    return true;
}

static int first_long_axis(const SpaceSelection *selection) {
    int axis = 0;
    while (axis < LAST_AXIS && selection->range[axis].length == 1)
        axis++;
    return axis;
}

// A mapping that reshapes, such as 600 frames to 20 x 30, is cut along the first axis of both
// sides. Gives the number of parts, or 0 where that cannot be done.
static int64_t count_parts(const SpaceSelection *outer, const SpaceSelection *inner) {
    const IndexRange *a = &outer->range[first_long_axis(outer)],
                     *b = &inner->range[first_long_axis(inner)];
    const IndexRange *longer = a->length > b->length ? a : b;
    int64_t parts = min_i64(a->length, b->length);
    bool divides = parts > 1 && longer->length % parts == 0 &&
                   (longer->length == parts || longer->length / parts % longer->block == 0);
    return divides && selection_voxels(outer, H5I_INVALID_HID) / parts >= LEAST_PIECE_VOXELS ? parts
                                                                                             : 0;
}

static SpaceSelection take_part(const SpaceSelection *whole, int64_t number, int64_t parts) {
    SpaceSelection part = *whole;
    IndexRange *range = &part.range[first_long_axis(whole)];
    range->length /= parts;
    range->start = range_index(range, number * range->length);
    if (range->length == 1)
        *range = range_dense(range->start, 1);
    return part;
}

bool selections_are_plain(const SpaceSelection *outer, const SpaceSelection *inner,
                          const Source *from) {
    CompositePiece piece;
    if (!outer->regular || !inner->regular || !runs_are_cheap(inner, from))
        return false;
    if (match_axes(outer, inner, &piece))
        return true;
    int64_t parts = count_parts(outer, inner);
    if (parts == 0)
        return false;
    SpaceSelection outer_part = take_part(outer, 0, parts), inner_part = take_part(inner, 0, parts);
    int axis = first_long_axis(inner);
    return inner_part.range[axis].length * MOST_PIECES_A_CHUNK >= from->chunk[axis] &&
           selections_are_plain(&outer_part, &inner_part, from);
}

bool selections_add_pieces(Source *source, const SpaceSelection *outer, const SpaceSelection *inner,
                           Source *from, Error *error) {
    CompositePiece piece = {.source = from};
    if (match_axes(outer, inner, &piece))
        return composite_add(source, &piece, error);
    for (int64_t i = 0, parts = count_parts(outer, inner); i < parts; i++) {
        SpaceSelection outer_part = take_part(outer, i, parts),
                       inner_part = take_part(inner, i, parts);
        if (!selections_add_pieces(source, &outer_part, &inner_part, from, error))
            return false;
    }
    return true;
}

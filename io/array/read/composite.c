#include "io/array/read/composite.h"

#include "core/memory.h"

#include <stdlib.h>
#include <string.h>

static bool pieces_may_meet(const CompositePiece *a, const CompositePiece *b) {
    for (int axis = 0; axis < AXES; axis++)
        if (!ranges_may_meet(&a->outer[axis], &b->outer[axis]))
            return false;
    return true;
}

bool composite_begin(Source *source, Error *error) {
    source->kind = SOURCE_COMPOSITE;
    source->composite = memory_new(1, sizeof *source->composite, error);
    return source->composite != NULL;
}

static bool range_continues(const IndexRange *first, const IndexRange *next) {
    return first->stride == 1 && next->stride == 1 && next->start == range_end(first);
}

// Merges `next` into `piece` if it carries on where that ends. Otherwise, where a source is mapped
// a frame at a time, a chunk that holds several frames would be decoded once for each of them.
static bool extend_piece(CompositePiece *piece, const CompositePiece *next) {
    if (piece->irregular || next->irregular || piece->source != next->source ||
        memcmp(piece->inner_axis, next->inner_axis, sizeof piece->inner_axis) != 0)
        return false;
    int along = -1;
    for (int axis = 0; axis < AXES; axis++) {
        if (memcmp(&piece->outer[axis], &next->outer[axis], sizeof(IndexRange)) == 0 &&
            memcmp(&piece->inner[axis], &next->inner[axis], sizeof(IndexRange)) == 0)
            continue;
        if (along >= 0 || !range_continues(&piece->outer[axis], &next->outer[axis]) ||
            !range_continues(&piece->inner[axis], &next->inner[axis]))
            return false;
        along = axis;
    }
    if (along >= 0)
        piece->inner[along].length = piece->outer[along].length += next->outer[along].length;
    return true;
}

bool composite_add(Source *source, const CompositePiece *piece, Error *error) {
    Composite *composite = source->composite;
    if (composite->count > 0 && extend_piece(&composite->pieces[composite->count - 1], piece))
        return true;
    CompositePiece *pieces = memory_grow(composite->pieces, composite->count, &composite->capacity,
                                         sizeof *pieces, error);
    if (!pieces)
        return false;
    composite->pieces = pieces;
    pieces[composite->count] = *piece;
    pieces[composite->count].number = composite->count;
    composite->count++;
    return true;
}

void composite_free(Composite *composite) {
    if (!composite)
        return;
    free(composite->pieces);
    free(composite);
}

static int compare_starts(const void *a, const void *b, void *axis) {
    int64_t x = ((const CompositePiece *)a)->outer[*(int *)axis].start;
    int64_t y = ((const CompositePiece *)b)->outer[*(int *)axis].start;
    return (x > y) - (x < y);
}

static int compare_numbers(const void *a, const void *b) {
    size_t x = ((const CompositePiece *)a)->number, y = ((const CompositePiece *)b)->number;
    return (x > y) - (x < y);
}

// Chooses the axis along which the fewest pieces share an index, on average.
static int choose_sweep_axis(const Source *source) {
    int best = LAST_AXIS;
    double least = 2.0 * (double)source->composite->count;
    for (int axis = 0; axis < AXES; axis++) {
        double depth = 0;
        for (size_t i = 0; i < source->composite->count; i++) {
            const IndexRange *range = &source->composite->pieces[i].outer[axis];
            depth += (double)(range_end(range) - range->start) / (double)source->shape.length[axis];
        }
        if (depth < least) {
            least = depth;
            best = axis;
        }
    }
    return best;
}

// Sorts the pieces, and finds out whether any may overlap. Each is compared only with its
// neighbours along the sweep axis, since comparing all pairs of 100,000 frames would take minutes.
static void arrange_pieces(const Source *source) {
    Composite *composite = source->composite;
    CompositePiece *pieces = composite->pieces;
    if (composite->count == 0)
        return;
    int axis = composite->sweep_axis = choose_sweep_axis(source);
    qsort_r(pieces, composite->count, sizeof *pieces, compare_starts, &axis);
    for (size_t i = 0; i < composite->count && !composite->may_overlap; i++) {
        int64_t end = range_end(&pieces[i].outer[axis]);
        composite->longest_reach =
            max_i64(composite->longest_reach, end - pieces[i].outer[axis].start);
        composite->may_overlap = pieces[i].irregular != NULL;
        for (size_t j = i + 1; j < composite->count && pieces[j].outer[axis].start < end; j++)
            composite->may_overlap |= pieces_may_meet(&pieces[i], &pieces[j]);
    }
    if (composite->may_overlap)
        qsort(pieces, composite->count, sizeof *pieces, compare_numbers);
}

// Adds what a piece costs to read to the composite's own figures. The planner knows one chunk shape
// for each dataset, so it is told the largest.
static void inherit_costs(Source *source, const CompositePiece *piece) {
    const Source *inner = piece->source;
    int64_t chunk[AXES];
    double share = 1;
    for (int axis = 0; axis < AXES; axis++) {
        const IndexRange *range = &piece->outer[axis];
        int64_t length = min_i64(range->length, inner->chunk[piece->inner_axis[axis]]);
        chunk[axis] = range_index(range, length - 1) + 1 - range->start;
        share *= (double)range->length / (double)inner->shape.length[axis];
    }
    if (extent_voxels(chunk) > extent_voxels(source->chunk))
        for (int axis = 0; axis < AXES; axis++)
            source->chunk[axis] = chunk[axis];
    source->filtered |= inner->filtered;
    source->staging_bytes = max_i64(source->staging_bytes, inner->staging_bytes);
    source->stored_bytes += (int64_t)((share < 1 ? share : 1) * (double)inner->stored_bytes + 0.5);
}

bool composite_finish(Source *source, Error *error) {
    if (!source_check_size(source, error))
        return false;
    source->stored_bytes = 0;
    for (size_t i = 0; i < source->composite->count; i++)
        inherit_costs(source, &source->composite->pieces[i]);
    arrange_pieces(source);
    return true;
}

Box composite_piece_within(const CompositePiece *piece, const Box *box) {
    Box part = {0};
    for (int axis = 0; axis < AXES; axis++) {
        const IndexRange *range = &piece->outer[axis];
        part.start[axis] = range_count_below(range, box->start[axis]);
        part.count[axis] =
            range_count_below(range, box->start[axis] + box->count[axis]) - part.start[axis];
        if (part.count[axis] == 0)
            break;
    }
    return part;
}

static size_t count_starts_below(const Composite *composite, int64_t limit) {
    size_t low = 0, high = composite->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (composite->pieces[middle].outer[composite->sweep_axis].start < limit)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void composite_find_nearby(const Composite *composite, const Box *box, size_t *first, size_t *end) {
    int64_t start = box->start[composite->sweep_axis], count = box->count[composite->sweep_axis];
    *first = composite->may_overlap
                 ? 0
                 : count_starts_below(composite, start - composite->longest_reach);
    *end = composite->may_overlap ? composite->count : count_starts_below(composite, start + count);
}

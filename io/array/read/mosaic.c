#include "io/array/read/mosaic.h"

#include <stdlib.h>
#include <string.h>

Span span_dense(int64_t start, int64_t length) {
    return (Span){start, 1, 1, length};
}

int64_t span_index(const Span *span, int64_t n) {
    return span->start + n / span->block * span->stride + n % span->block;
}

int64_t span_end(const Span *span) {
    return span->length ? span_index(span, span->length - 1) + 1 : span->start;
}

int64_t span_count_below(const Span *span, int64_t limit) {
    int64_t reach = max_i64(0, limit - span->start);
    return min_i64(span->length,
                   reach / span->stride * span->block + min_i64(reach % span->stride, span->block));
}

// It may say yes wrongly, which costs only speed.
static bool spans_may_meet(const Span *a, const Span *b) {
    if (span_end(a) <= b->start || span_end(b) <= a->start)
        return false;
    if (a->stride != b->stride)
        return true;
    int64_t lag = ((b->start - a->start) % a->stride + a->stride) % a->stride;
    return lag < a->block || lag + b->block > a->stride;
}

static bool pieces_may_meet(const Piece *a, const Piece *b) {
    for (int axis = 0; axis < AXES; axis++)
        if (!spans_may_meet(&a->outer[axis], &b->outer[axis]))
            return false;
    return true;
}

static void piece_release(const Piece *piece) {
    hdf5_release(piece->outer_selection);
    hdf5_release(piece->inner_selection);
}

bool mosaic_begin(Source *source, Error *error) {
    source->kind = SOURCE_MOSAIC;
    source->mosaic = memory_new(1, sizeof *source->mosaic, error);
    return source->mosaic != NULL;
}

static bool span_continues(const Span *first, const Span *next) {
    return first->stride == 1 && next->stride == 1 && next->start == span_end(first);
}

// A source that is mapped a frame at a time would have deeper chunks decoded once for each frame.
static bool extend_piece(Piece *piece, const Piece *next) {
    if (piece->tangled || next->tangled || piece->source != next->source ||
        memcmp(piece->inner_axis, next->inner_axis, sizeof piece->inner_axis) != 0)
        return false;
    int along = -1;
    for (int axis = 0; axis < AXES; axis++) {
        if (memcmp(&piece->outer[axis], &next->outer[axis], sizeof(Span)) == 0 &&
            memcmp(&piece->inner[axis], &next->inner[axis], sizeof(Span)) == 0)
            continue;
        if (along >= 0 || !span_continues(&piece->outer[axis], &next->outer[axis]) ||
            !span_continues(&piece->inner[axis], &next->inner[axis]))
            return false;
        along = axis;
    }
    if (along >= 0)
        piece->inner[along].length = piece->outer[along].length += next->outer[along].length;
    return true;
}

bool mosaic_add(Source *source, const Piece *piece, Error *error) {
    Mosaic *mosaic = source->mosaic;
    if (mosaic->count > 0 && extend_piece(&mosaic->pieces[mosaic->count - 1], piece))
        return true;
    Piece *pieces =
        memory_grow(mosaic->pieces, mosaic->count, &mosaic->capacity, sizeof *pieces, error);
    if (!pieces) {
        piece_release(piece);
        return false;
    }
    mosaic->pieces = pieces;
    pieces[mosaic->count] = *piece;
    pieces[mosaic->count].number = mosaic->count;
    mosaic->count++;
    return true;
}

void mosaic_free(Mosaic *mosaic) {
    if (!mosaic)
        return;
    for (size_t i = 0; i < mosaic->count; i++)
        piece_release(&mosaic->pieces[i]);
    free(mosaic->pieces);
    free(mosaic);
}

static int compare_starts(const void *a, const void *b, void *axis) {
    int64_t x = ((const Piece *)a)->outer[*(int *)axis].start;
    int64_t y = ((const Piece *)b)->outer[*(int *)axis].start;
    return (x > y) - (x < y);
}

static int compare_numbers(const void *a, const void *b) {
    size_t x = ((const Piece *)a)->number, y = ((const Piece *)b)->number;
    return (x > y) - (x < y);
}

// The axis that the pieces are most spread along.
static int choose_sweep_axis(const Source *source) {
    int best = LAST_AXIS;
    double least = 2.0 * (double)source->mosaic->count;
    for (int axis = 0; axis < AXES; axis++) {
        double depth = 0;
        for (size_t i = 0; i < source->mosaic->count; i++) {
            const Span *span = &source->mosaic->pieces[i].outer[axis];
            depth += (double)(span_end(span) - span->start) / (double)source->shape.length[axis];
        }
        if (depth < least) {
            least = depth;
            best = axis;
        }
    }
    return best;
}

// A sweep, since comparing all pairs of 100,000 frames would take minutes.
static void arrange_pieces(const Source *source) {
    Mosaic *mosaic = source->mosaic;
    Piece *pieces = mosaic->pieces;
    if (mosaic->count == 0)
        return;
    int axis = mosaic->sweep_axis = choose_sweep_axis(source);
    qsort_r(pieces, mosaic->count, sizeof *pieces, compare_starts, &axis);
    for (size_t i = 0; i < mosaic->count && !mosaic->in_turns; i++) {
        int64_t end = span_end(&pieces[i].outer[axis]);
        mosaic->longest_reach = max_i64(mosaic->longest_reach, end - pieces[i].outer[axis].start);
        mosaic->in_turns = pieces[i].tangled;
        for (size_t j = i + 1; j < mosaic->count && pieces[j].outer[axis].start < end; j++)
            mosaic->in_turns |= pieces_may_meet(&pieces[i], &pieces[j]);
    }
    if (mosaic->in_turns)
        qsort(pieces, mosaic->count, sizeof *pieces, compare_numbers);
}

// The planner knows one chunk shape, so it is told the costliest.
static void inherit_costs(Source *source, const Piece *piece) {
    const Source *inner = piece->source;
    int64_t chunk[AXES];
    double share = 1;
    for (int axis = 0; axis < AXES; axis++) {
        const Span *span = &piece->outer[axis];
        int64_t length = min_i64(span->length, inner->chunk[piece->inner_axis[axis]]);
        chunk[axis] = span_index(span, length - 1) + 1 - span->start;
        share *= (double)span->length / (double)inner->shape.length[axis];
    }
    if (extent_voxels(chunk) > extent_voxels(source->chunk))
        for (int axis = 0; axis < AXES; axis++)
            source->chunk[axis] = chunk[axis];
    source->filtered |= inner->filtered;
    source->staging_bytes = max_i64(source->staging_bytes, inner->staging_bytes);
    source->stored_bytes += (int64_t)((share < 1 ? share : 1) * (double)inner->stored_bytes + 0.5);
}

bool mosaic_finish(Source *source, Error *error) {
    if (!source_check_size(source, error))
        return false;
    source->stored_bytes = 0;
    for (size_t i = 0; i < source->mosaic->count; i++)
        inherit_costs(source, &source->mosaic->pieces[i]);
    arrange_pieces(source);
    return true;
}

// The part of a piece that lies in `box`, as counts along its spans.
static Box piece_within(const Piece *piece, const Box *box) {
    Box part = {0};
    for (int axis = 0; axis < AXES; axis++) {
        const Span *span = &piece->outer[axis];
        part.start[axis] = span_count_below(span, box->start[axis]);
        part.count[axis] =
            span_count_below(span, box->start[axis] + box->count[axis]) - part.start[axis];
        if (part.count[axis] == 0)
            break;
    }
    return part;
}

// How many indices from the nth are consecutive in the source and evenly spaced in the mosaic.
static int64_t run_length(const Span *outer, const Span *inner, int64_t n, int64_t end) {
    int64_t length = end - n;
    if (outer->block > 1)
        length = min_i64(length, outer->block - n % outer->block);
    if (inner->stride > 1)
        length = min_i64(length, inner->block - n % inner->block);
    return length;
}

// Cuts `part` into boxes of the source, an axis at a time. `run` is filled in for earlier axes.
static bool start_runs(const Piece *piece, const Box *part, int axis, const View *into, View run,
                       const Reading *reading, Error *error) {
    if (axis == AXES)
        return source_start(piece->source, &run, reading, error);
    const Span *outer = &piece->outer[axis], *inner = &piece->inner[axis];
    int along = piece->inner_axis[axis];
    char *origin = run.data;
    int64_t end = part->start[axis] + part->count[axis];
    for (int64_t n = part->start[axis]; n < end; n += run.box.count[along]) {
        run.data = origin + (span_index(outer, n) - into->box.start[axis]) * into->stride[axis];
        run.box.start[along] = span_index(inner, n);
        run.box.count[along] = run_length(outer, inner, n, end);
        run.stride[along] = into->stride[axis] * (outer->block == 1 ? outer->stride : 1);
        if (!start_runs(piece, part, axis + 1, into, run, reading, error))
            return false;
    }
    return true;
}

static size_t count_starts_below(const Mosaic *mosaic, int64_t limit) {
    size_t low = 0, high = mosaic->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (mosaic->pieces[middle].outer[mosaic->sweep_axis].start < limit)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// Only the pieces from `*first` and before `*end` can lie in `box`.
static void find_nearby(const Mosaic *mosaic, const Box *box, size_t *first, size_t *end) {
    int64_t start = box->start[mosaic->sweep_axis], count = box->count[mosaic->sweep_axis];
    *first = mosaic->in_turns ? 0 : count_starts_below(mosaic, start - mosaic->longest_reach);
    *end = mosaic->in_turns ? mosaic->count : count_starts_below(mosaic, start + count);
}

static bool is_covered(const Mosaic *mosaic, size_t first, size_t end, const Box *box) {
    int64_t voxels = 0;
    for (size_t i = first; i < end && !mosaic->in_turns; i++) {
        Box part = piece_within(&mosaic->pieces[i], box);
        voxels += box_voxels(&part);
    }
    return voxels == box_voxels(box);
}

bool mosaic_start(Source *source, const View *into, const Reading *reading, Error *error) {
    const Mosaic *mosaic = source->mosaic;
    Pool *pool = reading->workers.pool;
    size_t first, end;
    find_nearby(mosaic, &into->box, &first, &end);
    bool ok = is_covered(mosaic, first, end, &into->box) ||
              (fill_start(source, into, reading, error) && pool_wait(pool, reading->group, error));
    for (size_t i = first; ok && i < end; i++) {
        const Piece *piece = &mosaic->pieces[i];
        Box part = piece_within(piece, &into->box);
        if (box_voxels(&part) == 0)
            continue;
        ok = !mosaic->in_turns || pool_wait(pool, reading->group, error);
        if (ok && piece->tangled)
            ok = library_read_selection(piece->source, piece->inner_selection,
                                        piece->outer_selection, into, reading, error);
        else if (ok)
            ok = start_runs(piece, &part, 0, into, *into, reading, error);
    }
    return ok;
}

#include "io/array/read/contiguous.h"

#include "io/array/read/fetch.h"
#include "io/array/read/route.h"
#include "io/array/read/rows.h"

enum {
    TASK_BYTES = 2 << 20,
    // Short runs are read many at once, gaps and all, into a buffer that stays in the core's cache.
    // Such a stretch of the file is a span. A gap under a page long touches no page that the runs
    // do not, and costs less than a system call.
    SHORT_RUN_BYTES = 16 << 10,
    LONGEST_GAP_BYTES = 4 << 10,
    SPAN_BYTES = 128 << 10
};

typedef struct {
    Source *source;
    ReadCall call;
    Box stored;
    Segment segments;
    View into;
    int64_t tile[AXES];      // What one task reads.
    DiskAlignment alignment; // All zero unless the tasks bypass the page cache.
} ContiguousTask;

// `offset` counts from the start of the first segment, as if all of them lay end to end.
static bool read_bytes(const Segment *segment, Fetcher *fetcher, char *data, int64_t bytes,
                       int64_t offset, Error *error) {
    for (; bytes > 0; segment = segment->next) {
        int64_t here = min_i64(bytes, segment->size - offset);
        if (here > 0) {
            if (!fetcher_read(fetcher, segment->file, data, here, segment->offset + offset, error))
                return false;
            data += here;
            bytes -= here;
        }
        offset = max_i64(0, offset - segment->size);
    }
    return true;
}

// The largest tile that is one run of bytes both in the file and in the view. Returns its size.
static int64_t choose_run(const View *into, const int64_t *file_stride, int64_t tile[AXES]) {
    int64_t bytes = dtype_size(into->type);
    bool grows = true;
    for (int axis = LAST_AXIS; axis >= 0; axis--) {
        grows = grows && (into->box.count[axis] == 1 ||
                          (into->stride[axis] == bytes && file_stride[axis] == bytes));
        tile[axis] = grows ? into->box.count[axis] : 1;
        bytes *= tile[axis];
    }
    return bytes;
}

// The largest tile that has only short gaps in the file, and fits the buffer with them.
static void choose_span(const View *into, const int64_t *file_stride, int64_t tile[AXES]) {
    int64_t bytes = dtype_size(into->type);
    for (int axis = LAST_AXIS; axis >= 0; axis--) {
        int64_t fitting = 1 + (SPAN_BYTES - bytes) / file_stride[axis];
        bool near = file_stride[axis] - bytes <= LONGEST_GAP_BYTES;
        tile[axis] = near ? min_i64(into->box.count[axis], fitting) : 1;
        bytes += (tile[axis] - 1) * file_stride[axis];
    }
}

// Where a box starts among the stored bytes, and how far it reaches with all its gaps.
static Segment locate_box(const Box *stored, const int64_t *file_stride, const Box *box) {
    Segment place = {.size = file_stride[LAST_AXIS]};
    for (int axis = 0; axis < AXES; axis++) {
        place.offset += (box->start[axis] - stored->start[axis]) * file_stride[axis];
        place.size += (box->count[axis] - 1) * file_stride[axis];
    }
    return place;
}

bool contiguous_read(Fetcher *fetcher, const Box *stored, const Segment *segments, const View *into,
                     Error *error) {
    char buffer[SPAN_BYTES];
    View span = view_dense(buffer, into->type, stored);
    int64_t run_tile[AXES], span_tile[AXES];
    int64_t run_bytes = choose_run(into, span.stride, run_tile);
    choose_span(into, span.stride, span_tile);
    bool buffered =
        run_bytes < SHORT_RUN_BYTES && extent_voxels(span_tile) > extent_voxels(run_tile);
    const int64_t *tile = buffered ? span_tile : run_tile;

    for (int64_t i = 0, count = box_tile_count(&into->box, tile); i < count; i++) {
        span.box = box_tile(&into->box, tile, i);
        Segment place = locate_box(stored, span.stride, &span.box);
        char *data = buffered ? buffer : view_at(into, span.box.start);
        if (!read_bytes(segments, fetcher, data, place.size, place.offset, error))
            return false;
        if (buffered)
            view_copy(into, &span, &span.box);
    }
    return true;
}

static bool read_tile(const void *context, int64_t index, Error *error) {
    const ContiguousTask *task = context;
    Box box = box_tile(&task->into.box, task->tile, index);
    View part = view_part(&task->into, &box);
    Fetcher fetcher = {.source = task->source, .alignment = task->alignment};
    bool ok = contiguous_read(&fetcher, &task->stored, &task->segments, &part, error);
    ok = fetcher_close(&fetcher, error) && ok;
    if (ok && task->source->swapped)
        view_swap_bytes(&part);
    pool_account(task->call.workers.pool, task->call.group,
                 box_voxels(&box) * dtype_size(part.type), 0);
    open_file_end_task(&task->source->open);
    return ok;
}

Segment contiguous_first_run(const Box *stored, const Segment *segment, const View *into) {
    View layout = view_dense(NULL, into->type, stored);
    int64_t tile[AXES];
    choose_run(into, layout.stride, tile);
    Box box = box_tile(&into->box, tile, 0);
    Segment run = locate_box(stored, layout.stride, &box);
    run.file = segment->file;
    run.offset += segment->offset;
    return run;
}

// The first run stands for all of them.
static bool choose_route(const ContiguousTask *task, FetchRoute *route, Error *error) {
    *route = (FetchRoute){.pool = task->call.workers.pool, .task_bytes = TASK_BYTES};
    if (!task->call.may_bypass_cache || task->segments.next)
        return true;
    Segment run = contiguous_first_run(&task->stored, &task->segments, &task->into);
    return route_past_cache(route, task->source, &run, error);
}

bool contiguous_start(Source *source, const Box *stored, const Segment *segments, const View *into,
                      const ReadCall *call, Error *error) {
    ContiguousTask task = {source, *call, *stored, *segments, *into, {0}, {0}};
    FetchRoute route;
    if (!source_open_file(source, error) || !choose_route(&task, &route, error))
        return false;
    task.alignment = route.alignment;
    box_slab_tile(&into->box, route.task_bytes / dtype_size(into->type), task.tile);
    return open_file_submit(&source->open, route.pool, call->group, read_tile, &task, sizeof task,
                            box_tile_count(&into->box, task.tile), error);
}

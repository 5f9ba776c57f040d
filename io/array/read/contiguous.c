// Reads voxels that lie in C order in a file, on the workers.
#include "io/file/open_files.h"
#include "io/file/transfer.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
    TASK_BYTES = 2 << 20,
    // Short runs are read many at once, gaps and all, into a buffer that stays in the core's cache.
    // A gap under a page long touches no page that the runs do not, and costs less than a call.
    SHORT_RUN_BYTES = 16 << 10,
    LONGEST_GAP_BYTES = 4 << 10,
    SPAN_BYTES = 128 << 10
};

typedef struct {
    Source *source;
    Reading reading;
    Box stored;
    int64_t offset;
    View into;
    int64_t tile[AXES];
} Transfer;

// The file of external storage that a task has open.
typedef struct {
    const Segment *segment;
    int descriptor;
} OpenSegment;

static bool segment_close(OpenSegment *current, Error *error) {
    if (current->descriptor < 0)
        return true;
    bool ok = file_check_unchanged(current->segment->file, current->descriptor, error);
    (void)close(current->descriptor);
    current->descriptor = -1;
    return ok;
}

static bool segment_open(OpenSegment *current, const Segment *segment, Error *error) {
    if (current->segment == segment)
        return true;
    if (!segment_close(current, error))
        return false;
    *current = (OpenSegment){segment, open(segment->file->path, O_RDONLY | O_CLOEXEC)};
    return current->descriptor >= 0 ||
           error_fail(error, "cannot open '%s': %s", segment->file->path, strerror(errno));
}

static bool read_bytes(const Source *source, OpenSegment *current, char *data, int64_t bytes,
                       int64_t offset, Error *error) {
    if (!source->segments)
        return posix_read(source->descriptor, data, bytes, offset, source->file->path, error);
    for (const Segment *segment = source->segments; bytes > 0; segment++) {
        int64_t here = min_i64(bytes, segment->size - offset);
        if (here > 0) {
            if (!segment_open(current, segment, error) ||
                !posix_read(current->descriptor, data, here, segment->offset + offset,
                            segment->file->path, error))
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

static bool read_part(const Transfer *transfer, const View *into, OpenSegment *current,
                      Error *error) {
    char buffer[SPAN_BYTES];
    View span = view_dense(buffer, into->type, &transfer->stored);
    int64_t run_tile[AXES], span_tile[AXES];
    int64_t run_bytes = choose_run(into, span.stride, run_tile);
    choose_span(into, span.stride, span_tile);
    bool buffered =
        run_bytes < SHORT_RUN_BYTES && extent_voxels(span_tile) > extent_voxels(run_tile);
    const int64_t *tile = buffered ? span_tile : run_tile;

    for (int64_t i = 0, count = box_tile_count(&into->box, tile); i < count; i++) {
        span.box = box_tile(&into->box, tile, i);
        int64_t offset = transfer->offset, bytes = dtype_size(into->type);
        for (int axis = 0; axis < AXES; axis++) {
            offset += (span.box.start[axis] - transfer->stored.start[axis]) * span.stride[axis];
            bytes += (span.box.count[axis] - 1) * span.stride[axis];
        }
        char *data = buffered ? buffer : view_at(into, span.box.start);
        if (!read_bytes(transfer->source, current, data, bytes, offset, error))
            return false;
        if (buffered)
            view_copy(into, &span, &span.box);
    }
    return true;
}

static bool read_tile(const void *context, int64_t index, Error *error) {
    const Transfer *transfer = context;
    Box box = box_tile(&transfer->into.box, transfer->tile, index);
    View part = view_part(&transfer->into, &box);
    OpenSegment current = {NULL, -1};
    bool ok = read_part(transfer, &part, &current, error);
    ok = segment_close(&current, error) && ok;
    if (ok && transfer->source->swapped)
        view_swap_bytes(&part);
    pool_account(transfer->reading.workers.pool, transfer->reading.group,
                 box_voxels(&box) * dtype_size(part.type), 0);
    handles_leave(transfer->source);
    return ok;
}

bool contiguous_start(Source *source, const Box *stored, int64_t offset, const View *into,
                      const Reading *reading, Error *error) {
    Transfer transfer = {source, *reading, *stored, offset, *into, {0}};
    box_slab_tile(&into->box, TASK_BYTES / dtype_size(into->type), transfer.tile);
    return handles_open(source, false, error) &&
           handles_submit(source, reading, read_tile, &transfer, sizeof transfer,
                          box_tile_count(&into->box, transfer.tile), error);
}

#include "io/array/write/runs.h"

#include "io/file/file_error.h"
#include "io/file/transfer.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

// Locks cover whole pages, and this is the largest page of any NFS client.
enum { LOCK_UNIT = 1 << 16 };

int64_t layout_span(const FileLayout *layout, const int64_t count[AXES]) {
    int64_t bytes = dtype_size(layout->voxels.type);
    for (int axis = 0; axis < AXES; axis++)
        bytes += (count[axis] - 1) * layout->voxels.stride[axis];
    return bytes;
}

FileRange layout_range(const FileLayout *layout, const Box *box) {
    const View *voxels = &layout->voxels;
    FileRange range = {layout->offset, layout_span(layout, box->count)};
    for (int axis = 0; axis < AXES; axis++)
        range.offset += (box->start[axis] - voxels->box.start[axis]) * voxels->stride[axis];
    return range;
}

void layout_choose_stretch(const FileLayout *layout, const Box *box, int64_t bytes, int64_t gap,
                           int64_t tile[AXES]) {
    for (int axis = 0; axis < AXES; axis++)
        tile[axis] = 1;
    for (int axis = LAST_AXIS; axis >= 0; axis--) {
        int64_t inner = layout_span(layout, tile), stride = layout->voxels.stride[axis];
        if (stride - inner <= gap)
            tile[axis] = min_i64(box->count[axis], 1 + (bytes - inner) / stride);
        if (tile[axis] < box->count[axis])
            return;
    }
}

bool runs_write(const FileLayout *layout, const View *block, const Box *box, int file,
                const char *path, Error *error) {
    int64_t run[AXES];
    layout_choose_stretch(layout, box, WRITTEN_TASK_BYTES, 0, run);
    for (int64_t i = 0, count = box_tile_count(box, run); i < count; i++) {
        Box part = box_tile(box, run, i);
        FileRange range = layout_range(layout, &part);
        if (!transfer_write(file, view_at(block, part.start), range.bytes, range.offset, path,
                            error))
            return false;
    }
    return true;
}

// An NFS client reads anew what it locks, and sends it to the server before it unlocks. Where there
// are no locks, the only safe way is to bypass the client's cache.
bool runs_guard(int file, const FileRange *range, const char *path, Error *error) {
    int64_t start = range->offset - range->offset % LOCK_UNIT;
    struct flock pages = {.l_type = F_WRLCK,
                          .l_whence = SEEK_SET,
                          .l_start = start,
                          .l_len = round_up(range->offset + range->bytes, LOCK_UNIT) - start};
    int result = TEMP_FAILURE_RETRY(fcntl(file, F_OFD_SETLKW, &pages));
    if (result != 0 && file_error_is_no_locks(errno))
        result = fcntl(file, F_SETFL, O_DIRECT);
    return result == 0 || file_error_write(path, errno, error);
}

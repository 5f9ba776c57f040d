#include "io/array/write/streaming.h"

enum { TASK_BYTES = 4 << 20 };

// A run is a box of the block whose voxels follow each other in the file. Each is cut into the
// same number of tasks.
typedef struct {
    const PartialArray *array;
    View block;
    int64_t run[AXES];
    int64_t tasks_a_run;
    TaskGroup *group;
} StreamedBlock;

// Returns the size of the run in bytes.
static int64_t choose_longest_run(const ArraySpec *array, const int64_t extent[AXES],
                                  int64_t run[AXES]) {
    bool grows = true;
    for (int axis = LAST_AXIS; axis >= 0; axis--) {
        run[axis] = grows ? extent[axis] : 1;
        grows = grows && extent[axis] == array->shape.length[axis];
    }
    return extent_voxels(run) * dtype_size(array->type);
}

bool streaming_suits_block(const ArraySpec *array, const int64_t extent[AXES]) {
    int64_t run[AXES];
    return choose_longest_run(array, extent, run) >= LEAST_UNCACHED_RUN_BYTES;
}

static int64_t file_offset(const PartialArray *array, const int64_t index[AXES]) {
    const ArraySpec *spec = &array->file.array;
    int64_t voxels = 0;
    for (int axis = 0; axis < AXES; axis++)
        voxels = voxels * spec->shape.length[axis] + index[axis];
    return array->setup.offset + voxels * dtype_size(spec->type);
}

// Tasks meet at the file's page boundaries, so only the two ends of a run can share a page.
static bool store_task(const void *context, int64_t index, Error *error) {
    const StreamedBlock *write = context;
    const PartialArray *array = write->array;
    Box run = box_tile(&write->block.box, write->run, index / write->tasks_a_run);
    int64_t offset = file_offset(array, run.start), number = index % write->tasks_a_run;
    int64_t run_bytes = box_voxels(&run) * dtype_size(write->block.type);
    int64_t head = round_up(offset, array->alignment.page) - offset;
    int64_t start = number == 0 ? 0 : head + number * TASK_BYTES;
    int64_t bytes = min_i64(run_bytes, head + (number + 1) * TASK_BYTES) - start;
    if (bytes <= 0)
        return true;

    UncachedFile file = {array->descriptor, array->alignment, array->target.text};
    bool ok = uncached_write(&file, view_at(&write->block, run.start) + start, bytes,
                             offset + start, error);
    pool_account(array->file.workers->pool, write->group, ok ? bytes : 0, 0);
    return ok;
}

bool streaming_write_start(const PartialArray *array, const View *block, TaskGroup *group,
                           Error *error) {
    StreamedBlock write = {.array = array, .block = *block, .group = group};
    int64_t run_bytes = choose_longest_run(&array->file.array, block->box.count, write.run);
    write.tasks_a_run = divide_up(run_bytes, TASK_BYTES);
    Pool *lane = pool_lane(array->file.workers->pool, LANE_DISK_WRITES, error);
    return lane && pool_submit(lane, group, store_task, &write, sizeof write,
                               box_tile_count(&block->box, write.run) * write.tasks_a_run, error);
}

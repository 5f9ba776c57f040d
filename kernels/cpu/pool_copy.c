#include "kernels/cpu/pool_copy.h"

#include "kernels/cpu/bricks.h"
#include "kernels/cpu/loops.h"

enum { COPY_TASK_BYTES = 1 << 20 };

typedef struct {
    Kernel kernel;
    Bricks bricks;
    int64_t tasks;
} PoolCopy;

static bool copy_share(const void *context, int64_t index, Error *error) {
    const PoolCopy *copy = context;
    int64_t count = copy->bricks.count;
    return bricks_run(variant_best().loops, &copy->kernel, &copy->bricks,
                      count * index / copy->tasks, count * (index + 1) / copy->tasks, &(Losses){0},
                      error);
}

bool pool_copy(Pool *pool, TaskGroup *group, const View *to, const View *from, const Box *box,
               Error *error) {
    int64_t bytes = box_voxels(box) * dtype_size(to->type);
    if (bytes == 0)
        return true;
    PoolCopy copy = {.kernel = {.recipe.copies_bits = true,
                                .target = view_part(to, box),
                                .source = view_part(from, box)}};
    copy.bricks = bricks_plan(&copy.kernel);
    copy.tasks = min_i64(copy.bricks.count, divide_up(bytes, COPY_TASK_BYTES));
    return pool_submit(pool, group, copy_share, &copy, sizeof copy, copy.tasks, error);
}

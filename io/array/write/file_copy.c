#include "io/array/write/file_copy.h"

#include "core/box.h"
#include "io/file/file.h"
#include "io/file/transfer.h"

#include <fcntl.h>

enum { TASK_BYTES = 4 << 20 };

typedef struct {
    const FileCopy *copy;
    Staging *staging;
    int from_descriptor;
    int64_t offset, bytes;
    void *buffer;
} CopyTask;

static bool run_task(const void *context, int64_t unused, Error *error) {
    (void)unused;
    const CopyTask *task = context;
    const FileCopy *copy = task->copy;
    bool ok = transfer_read(task->from_descriptor, task->buffer, task->bytes, task->offset,
                            copy->from, error) &&
              transfer_write(copy->to_descriptor, task->buffer, task->bytes,
                             copy->to_offset + task->offset, copy->to, error);
    staging_give(task->staging, task->buffer, task->bytes);
    return ok;
}

static bool start_task(CopyTask *task, Pool *pool, TaskGroup *group, Error *error) {
    task->buffer = staging_take(task->staging, task->bytes, error);
    if (!task->buffer)
        return false;
    if (pool_submit(pool, group, run_task, task, sizeof *task, 1, error))
        return true;
    staging_give(task->staging, task->buffer, task->bytes);
    return false;
}

bool file_copy(const FileCopy *copy, const Workers *workers, Error *error) {
    CopyTask task = {.copy = copy,
                     .staging = workers->staging,
                     .from_descriptor = file_open(copy->from, O_RDONLY, error)};
    TaskGroup group = {0};
    bool ok = task.from_descriptor >= 0;
    for (; ok && task.offset < copy->bytes; task.offset += TASK_BYTES) {
        task.bytes = min_i64(TASK_BYTES, copy->bytes - task.offset);
        ok = start_task(&task, workers->pool, &group, error);
    }
    ok = pool_wait(workers->pool, &group, error) && ok;
    return file_close(task.from_descriptor, ok, copy->from, error);
}

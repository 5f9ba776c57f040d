#include "kernels/codec/host.h"

#include "core/memory.h"

#include <stdlib.h>
#include <string.h>

#define DECLARE(name) extern const TeamKernel host_##name;
EACH_TEAM_KERNEL(DECLARE)

bool teams_run_backwards;

// A device's shared memory starts undefined, and zeros would hide a kernel that forgets so.
enum { SHARED_POISON = 0xa5 };

static bool run_kernel(TeamKernelNumber number, const CodingTask *task, Error *error) {
#define ROW(name) [KERNEL_##name] = &host_##name,
    static const TeamKernel *const kernels[TEAM_KERNELS] = {EACH_TEAM_KERNEL(ROW)};
    const TeamKernel *kernel = kernels[number];
    void *shared = memory_new((size_t)kernel->shared_bytes, 1, error);
    if (!shared)
        return false;
    for (int64_t team = 0, count = kernel->count_teams(task); team < count; team++) {
        memset(shared, SHARED_POISON, (size_t)kernel->shared_bytes);
        kernel->run_on_host(task, team, shared);
    }
    free(shared);
    return true;
}

static bool run_task(const DeviceBatch *batch, const CodingTask *task, const KernelList *list,
                     Error *error) {
    size_t table_bytes = (size_t)batch->count * sizeof(StoredChunk);
    memcpy(task->chunks, batch->chunks, table_bytes);
    for (const TeamKernelNumber *number = list->kernel; *number != NO_TEAM_KERNEL; number++)
        if (!run_kernel(*number, task, error))
            return false;
    memcpy(batch->chunks, task->chunks, table_bytes);
    return true;
}

bool host_decode(const DeviceBatch *batch, Error *error) {
    CodingTask task;
    KernelList list = task_for_decoding(batch, &task);
    memcpy(task.stored, batch->stored, (size_t)batch->stored_bytes);
    return run_task(batch, &task, &list, error);
}

bool host_encode(const DeviceBatch *batch, Error *error) {
    CodingTask task;
    KernelList list = task_for_encoding(batch, &task);
    return run_task(batch, &task, &list, error);
}

#include "kernels/cuda/coding.h"

#include "kernels/codec/task.h"

#define DECLARE(name) extern const TeamKernel cuda_##name;
EACH_TEAM_KERNEL(DECLARE)

// A kernel must ask for more shared memory than this.
enum { DEFAULT_SHARED_LIMIT = 48 << 10 };

static cudaError_t launch_teams(TeamKernelNumber number, CodingTask *task, cudaStream_t stream) {
#define ROW(name) [KERNEL_##name] = &cuda_##name,
    static const TeamKernel *const kernels[TEAM_KERNELS] = {EACH_TEAM_KERNEL(ROW)};
    const TeamKernel *kernel = kernels[number];
    cudaError_t status = cudaSuccess;
    if (kernel->shared_bytes > DEFAULT_SHARED_LIMIT)
        status =
            cudaFuncSetAttribute(kernel->cuda_function, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                 kernel->shared_bytes);
    dim3 grid = {(unsigned)kernel->count_teams(task), 1, 1}, block = {kernel->threads, 1, 1};
    void *arguments[] = {task};
    if (status != cudaSuccess || grid.x == 0)
        return status;
    return cudaLaunchKernel(kernel->cuda_function, grid, block, arguments,
                            (size_t)kernel->shared_bytes, stream);
}

static cudaError_t run_task(const DeviceBatch *batch, CodingTask *task, const KernelList *list,
                            cudaStream_t stream) {
    size_t table_bytes = (size_t)batch->count * sizeof(StoredChunk);
    cudaError_t status =
        cudaMemcpyAsync(task->chunks, batch->chunks, table_bytes, cudaMemcpyHostToDevice, stream);
    for (int i = 0; status == cudaSuccess && list->kernel[i] != NO_TEAM_KERNEL; i++)
        status = launch_teams(list->kernel[i], task, stream);
    if (status != cudaSuccess)
        return status;
    return cudaMemcpyAsync(batch->chunks, task->chunks, table_bytes, cudaMemcpyDeviceToHost,
                           stream);
}

cudaError_t stream_decode(const DeviceBatch *batch, cudaStream_t stream) {
    CodingTask task;
    KernelList list = task_for_decoding(batch, &task);
    cudaError_t status = cudaMemcpyAsync(task.stored, batch->stored, (size_t)batch->stored_bytes,
                                         cudaMemcpyHostToDevice, stream);
    return status == cudaSuccess ? run_task(batch, &task, &list, stream) : status;
}

cudaError_t stream_encode(const DeviceBatch *batch, cudaStream_t stream) {
    CodingTask task;
    KernelList list = task_for_encoding(batch, &task);
    cudaError_t status = cudaHostGetDevicePointer((void **)&task.stored, batch->stored, 0);
    return status == cudaSuccess ? run_task(batch, &task, &list, stream) : status;
}

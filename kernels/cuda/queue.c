#include "kernels/cuda/queue.h"

#include "core/memory.h"
#include "kernels/cuda/check.h"
#include "kernels/cuda/coding.h"
#include "kernels/cuda/digits.h"
#include "kernels/cuda/launch.h"
#include "kernels/cuda/pitched.h"

#include <stdlib.h>

// Two events around one piece of work, which time it on the device.
typedef struct {
    cudaEvent_t begin, end;
    Phase phase;
} EventPair;

struct Queue {
    cudaStream_t stream;
    bool is_borrowed;  // It then has no timers and no counters.
    EventPair *timers; // The first `used` are in flight; the rest of `made` wait for reuse.
    size_t used, made, capacity;
    Counters *counters; // On the device. They only grow, so no launch waits for a reset.
    Counters *copied;   // In pinned memory: the counters after the last kernel that counts.
    Losses reported;    // The part of the counters that polls have already passed on.
    int shared_limit;   // The most shared memory that the device gives a block.
};

static bool queue_add_timer(Queue *queue, Error *error) {
    EventPair *timers =
        memory_grow(queue->timers, queue->made, &queue->capacity, sizeof *timers, error);
    if (!timers)
        return false;
    queue->timers = timers;
    EventPair *timer = &timers[queue->made];
    if (!cuda_check(cudaEventCreate(&timer->begin), "create an event", error))
        return false;
    if (!cuda_check(cudaEventCreate(&timer->end), "create an event", error)) {
        cuda_check(cudaEventDestroy(timer->begin), "destroy an event", error);
        return false;
    }
    queue->made++;
    return true;
}

static bool timer_begin(Queue *queue, Phase phase, Error *error) {
    if (queue->is_borrowed)
        return true;
    if (queue->used == queue->made && !queue_add_timer(queue, error))
        return false;
    EventPair *timer = &queue->timers[queue->used];
    timer->phase = phase;
    return cuda_check(cudaEventRecord(timer->begin, queue->stream), "record an event", error);
}

static bool timer_end(Queue *queue, Error *error) {
    if (queue->is_borrowed)
        return true;
    cudaError_t status = cudaEventRecord(queue->timers[queue->used].end, queue->stream);
    if (status == cudaSuccess)
        queue->used++;
    return cuda_check(status, "record an event", error);
}

static bool find_shared_limit(Queue *queue, Error *error) {
    const char *action = "describe the GPU";
    int device = 0;
    return cuda_check(cudaGetDevice(&device), action, error) &&
           cuda_check(cudaDeviceGetAttribute(&queue->shared_limit,
                                             cudaDevAttrMaxSharedMemoryPerBlockOptin, device),
                      action, error);
}

static bool queue_start(Queue *queue, Error *error) {
    const char *action = "set up a stream";
    if (!find_shared_limit(queue, error) ||
        !cuda_check(cudaStreamCreateWithFlags(&queue->stream, cudaStreamNonBlocking), action,
                    error) ||
        !cuda_check(cudaMalloc((void **)&queue->counters, sizeof(Counters)), action, error) ||
        !cuda_check(cudaMallocHost((void **)&queue->copied, sizeof(Counters)), action, error))
        return false;
    *queue->copied = (Counters){0};
    return cuda_check(cudaMemsetAsync(queue->counters, 0, sizeof(Counters), queue->stream), action,
                      error);
}

Queue *cuda_queue_open(Pool *pool, Error *error) {
    (void)pool;
    Queue *queue = memory_new(1, sizeof *queue, error);
    if (!queue || queue_start(queue, error))
        return queue;
    cuda_queue_close(queue, error);
    return NULL;
}

Queue *cuda_queue_borrow(void *stream, Error *error) {
    Queue borrowed = {.stream = stream, .is_borrowed = true};
    Queue *queue = find_shared_limit(&borrowed, error) ? memory_new(1, sizeof *queue, error) : NULL;
    if (queue)
        *queue = borrowed;
    return queue;
}

void *cuda_stream_of(const Queue *queue) {
    return queue->stream;
}

bool cuda_queue_close(Queue *queue, Error *error) {
    if (!queue || queue->is_borrowed) {
        free(queue);
        return true;
    }
    const char *action = "close a stream";
    bool ok = true;
    if (queue->stream) {
        ok &= cuda_check(cudaStreamSynchronize(queue->stream), "finish its work", error);
        ok &= cuda_check(cudaStreamDestroy(queue->stream), action, error);
    }
    for (size_t i = 0; i < queue->made; i++) {
        ok &= cuda_check(cudaEventDestroy(queue->timers[i].begin), action, error);
        ok &= cuda_check(cudaEventDestroy(queue->timers[i].end), action, error);
    }
    ok &= cuda_check(cudaFree(queue->counters), action, error);
    ok &= cuda_check(cudaFreeHost(queue->copied), action, error);
    free(queue->timers);
    free(queue);
    return ok;
}

bool cuda_fill(Queue *queue, const Buffer *buffer, int byte, Error *error) {
    return timer_begin(queue, PHASE_ZERO, error) &&
           cuda_check(pitched_fill(buffer, byte, queue->stream), "zero a buffer", error) &&
           timer_end(queue, error);
}

bool cuda_decode(Queue *queue, const DeviceBatch *batch, Error *error) {
    return timer_begin(queue, PHASE_DECODE, error) &&
           cuda_check(stream_decode(batch, queue->stream), "decode chunks", error) &&
           timer_end(queue, error);
}

bool cuda_encode(Queue *queue, const DeviceBatch *batch, Error *error) {
    return timer_begin(queue, PHASE_ENCODE, error) &&
           cuda_check(stream_encode(batch, queue->stream), "encode chunks", error) &&
           timer_end(queue, error);
}

bool cuda_count_digits(Queue *queue, const DigitCounting *counting, Error *error) {
    return timer_begin(queue, PHASE_KERNEL, error) &&
           cuda_check(stream_count_digits(counting, queue->stream), "count a block", error) &&
           timer_end(queue, error);
}

bool cuda_upload(Queue *queue, const Buffer *to, const View *from, Error *error) {
    BufferLayout rows = buffer_rows(to, from->type, &from->box);
    RowCopy copy = {to->data,
                    from->data,
                    to->pitch,
                    rows.row_bytes,
                    rows.row_bytes,
                    rows.rows,
                    cudaMemcpyHostToDevice};
    return timer_begin(queue, PHASE_UPLOAD, error) &&
           cuda_check(pitched_copy(&copy, queue->stream), "upload a block", error) &&
           timer_end(queue, error);
}

bool cuda_download(Queue *queue, const View *to, const Buffer *from, Error *error) {
    BufferLayout rows = buffer_rows(from, to->type, &to->box);
    RowCopy copy = {to->data,       from->data, rows.row_bytes,        from->pitch,
                    rows.row_bytes, rows.rows,  cudaMemcpyDeviceToHost};
    return timer_begin(queue, PHASE_DOWNLOAD, error) &&
           cuda_check(pitched_copy(&copy, queue->stream), "download a block", error) &&
           timer_end(queue, error);
}

bool cuda_copy(Queue *queue, const Buffer *to, const Buffer *from, Error *error) {
    size_t bytes = (size_t)(from->pitch * from->layout.rows * from->layout.slices);
    return timer_begin(queue, PHASE_KERNEL, error) &&
           cuda_check(cudaMemcpyAsync(to->data, from->data, bytes, cudaMemcpyDeviceToDevice,
                                      queue->stream),
                      "copy a buffer", error) &&
           timer_end(queue, error);
}

// CUDA loads a function's code when it is first used. Asking for its attributes does that now, so
// that it is not timed as a part of the kernel. A function must also ask for any shared memory
// beyond the default limit.
static cudaError_t launch_load(const Launch *launch) {
    struct cudaFuncAttributes attributes;
    cudaError_t status = cudaFuncGetAttributes(&attributes, launch->function);
    if (status != cudaSuccess || launch->shared_bytes <= attributes.maxDynamicSharedSizeBytes)
        return status;
    return cudaFuncSetAttribute(launch->function, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                launch->shared_bytes);
}

static cudaError_t launch_start(Launch *launch, Counters *counters, cudaStream_t stream) {
    void *arguments[] = {launch->argument, (void *)&counters};
    dim3 grid = {launch->blocks, 1, 1}, block = {THREADS, 1, 1};
    return cudaLaunchKernel(launch->function, grid, block, arguments, (size_t)launch->shared_bytes,
                            stream);
}

static bool queue_fetch_losses(Queue *queue, Error *error) {
    return cuda_check(cudaMemcpyAsync(queue->copied, queue->counters, sizeof(Counters),
                                      cudaMemcpyDeviceToHost, queue->stream),
                      "download its counters", error);
}

bool cuda_launch(Queue *queue, const Kernel *kernel, Error *error) {
    if (box_voxels(&kernel->target.box) == 0)
        return true;
    Launch launch = {.shared_limit = queue->shared_limit};
    launch_choose(kernel, &launch);
    Counters *counters = kernel->recipe.counts_losses ? queue->counters : NULL;
    return cuda_check(launch_load(&launch), "load a kernel", error) &&
           timer_begin(queue, PHASE_KERNEL, error) &&
           cuda_check(launch_start(&launch, counters, queue->stream), "start a kernel", error) &&
           timer_end(queue, error) && (!counters || queue_fetch_losses(queue, error));
}

static Losses counters_sum(const Counters *counters) {
    Losses sum = {0};
    for (int i = 0; i < COUNTER_LINES; i++) {
        sum.saturated += counters->line[i].losses.saturated;
        sum.non_finite += counters->line[i].losses.non_finite;
    }
    return sum;
}

static bool queue_add_totals(Queue *queue, QueueTotals *totals, Error *error) {
    for (size_t i = 0; i < queue->used; i++) {
        const EventPair *timer = &queue->timers[i];
        float milliseconds = 0;
        if (!cuda_check(cudaEventElapsedTime(&milliseconds, timer->begin, timer->end),
                        "read a timer", error))
            return false;
        totals->seconds[timer->phase] += 1e-3 * milliseconds;
    }
    Losses losses = counters_sum(queue->copied);
    totals->losses.saturated += losses.saturated - queue->reported.saturated;
    totals->losses.non_finite += losses.non_finite - queue->reported.non_finite;
    queue->reported = losses;
    return true;
}

bool cuda_poll(Queue *queue, bool wait, bool *idle, QueueTotals *totals, Error *error) {
    cudaError_t status =
        wait ? cudaStreamSynchronize(queue->stream) : cudaStreamQuery(queue->stream);
    *idle = status != cudaErrorNotReady;
    if (!*idle)
        return true;
    bool ok = cuda_check(status, "finish its work", error) &&
              (queue->is_borrowed || queue_add_totals(queue, totals, error));
    queue->used = 0;
    return ok;
}

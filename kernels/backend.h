// The interface between a job and the hardware that computes it. A back end is a table of functions
// that find a device, allocate its memory, and queue copies and kernels on it. There is one for the
// CPU and one for CUDA, and src/execute and src/bench use both in the same way. No call is
// collective.
#pragma once

#include "core/dataset.h"
#include "core/phase.h"
#include "core/pool.h"
#include "kernels/buffer.h"
#include "kernels/codec/coding.h"
#include "kernels/digits.h"
#include "kernels/kernel.h"

BEGIN_C_LINKAGE

// A queue runs what it is given in order, independently of other queues, while its caller goes on.
typedef struct Queue Queue;

typedef struct {
    char id[48]; // "GPU-" and the UUID, as nvidia-smi prints it, or "cpu".
    char model[256];
    int64_t memory_bytes;
} DeviceInfo;

// A device's address on the PCI bus, such as "0000:3B:00.0".
typedef struct {
    char text[32];
} PciAddress;

// What a queue's finished work has cost.
typedef struct {
    double seconds[PHASE_COUNT]; // Spent in zeroing, uploads, kernels and downloads.
    Losses losses;               // From kernels that count them.
} QueueTotals;

// A start-up thread may call the four functions from `count_devices` to `select`. After that the
// main thread makes all calls, and it must begin with a `select` of its own.
typedef struct {
    const char *name;
    // True if kernels work on host memory, so that a job needs no `pin`, `upload` or `download`.
    bool uses_host_memory;

    // The number of devices that this process can see. If it is zero, the error says why.
    int (*count_devices)(Error *why_none);
    bool (*describe)(int device, DeviceInfo *info, Error *error);
    // Where the device is plugged in. NULL in a back end that uses host memory.
    bool (*locate)(int device, PciAddress *address, Error *error);
    // Makes the device current on this thread. The first call creates its context, which is slow.
    bool (*select)(int device, Error *error);

    // Sets the buffer's data and pitch from its layout.
    bool (*allocate)(Buffer *buffer, Error *error);
    bool (*release)(Buffer *buffer, Error *error);
    bool (*pin)(void *host, int64_t bytes, Error *error);
    bool (*unpin)(void *host, Error *error);

    // The CPU back end runs its work on the pool. CUDA does not use it.
    Queue *(*queue_open)(Pool *pool, Error *error);
    // Waits for the queue's work first, and frees it even on failure.
    bool (*queue_close)(Queue *queue, Error *error);

    // Sets every byte of the buffer, padding included.
    bool (*fill)(Queue *queue, const Buffer *buffer, int byte, Error *error);
    // These two copy a box between a dense view of host memory and its buffer_view() in a buffer.
    bool (*upload)(Queue *queue, const Buffer *to, const View *from, Error *error);
    bool (*download)(Queue *queue, const View *to, const Buffer *from, Error *error);
    // The kernel's views must be in this back end's memory. The queue keeps its own copy of
    // `kernel`.
    bool (*launch)(Queue *queue, const Kernel *kernel, Error *error);
    // Decode or encode a batch of chunks on the device, and copy their stored bytes to it or from
    // it. Both are NULL on a back end that uses host memory, where the workers do that in io/codec.
    bool (*decode)(Queue *queue, const DeviceBatch *batch, Error *error);
    bool (*encode)(Queue *queue, const DeviceBatch *batch, Error *error);
    // Counts a block for a percentile search. It too is NULL on a back end that uses host memory.
    bool (*count_digits)(Queue *queue, const DigitCounting *counting, Error *error);

    // Sets `idle` if all work is done, and first waits for that if asked to. An idle queue adds to
    // `totals` the cost of its work since it was last found idle. A failed queue counts as idle.
    bool (*poll)(Queue *queue, bool wait, bool *idle, QueueTotals *totals, Error *error);

    // A named range on a profiler's time line. Ranges may overlap.
    uint64_t (*range_begin)(const char *name);
    void (*range_end)(uint64_t range);

    // Copies a whole buffer to another of the same layout, with the platform's own routine. It is
    // timed as a kernel, and `volproc bench` compares the kernels with it.
    bool (*copy)(Queue *queue, const Buffer *to, const Buffer *from, Error *error);

    // The rest is for sharing a GPU with the program that volproc runs in, and only CUDA has it.

    // A queue on that program's stream. It is cheap, since it times nothing and counts no losses,
    // and closing it does not wait.
    Queue *(*queue_borrow)(void *stream, Error *error);
    void *(*stream_of)(const Queue *queue);
    // The device that this thread has selected, or NULL if it has none. This does not start CUDA.
    void *(*save_selection)(void);
    bool (*restore_selection)(void *selection, Error *error);
} Backend;

const Backend *backend_cpu(void);

// NULL in a build without CUDA.
const Backend *backend_cuda(void);

// For tests: the CPU back end, made to behave as a GPU does.
const Backend *backend_simulated(void);

END_C_LINKAGE

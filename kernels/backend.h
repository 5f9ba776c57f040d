// The one table of functions behind which the CPU and CUDA back ends sit.
#pragma once

#include "core/dataset.h"
#include "core/phase.h"
#include "core/pool.h"
#include "kernels/buffer.h"
#include "kernels/kernel.h"

BEGIN_C_LINKAGE

// Runs what it is given in order, apart from other queues and without blocking the caller.
typedef struct Queue Queue;

typedef struct {
    char id[48]; // "GPU-" and the UUID, as nvidia-smi prints it, or "cpu".
    char model[256];
    int64_t memory_bytes;
} DeviceInfo;

// Such as "0000:3B:00.0".
typedef struct {
    char text[32];
} PciAddress;

typedef struct {
    double seconds[PHASE_COUNT]; // Of execution: zero, upload, kernel and download.
    Losses losses;               // From kernels that count them.
} QueueTotals;

// The first four may be called on a start-up thread. After that the main thread makes all calls,
// beginning with its own `select`.
typedef struct {
    const char *name;
    // Kernels read and write host memory, so `pin`, `upload` and `download` are never needed.
    bool uses_host_memory;

    // The devices that this process sees; if none, the error says why.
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

    Queue *(*queue_open)(Pool *pool, Error *error);
    // Waits for the queue's work first, and frees it even on failure.
    bool (*queue_close)(Queue *queue, Error *error);

    // Sets every byte of the buffer, padding included.
    bool (*fill)(Queue *queue, const Buffer *buffer, int byte, Error *error);
    // Between a dense host view and buffer_view() of the same box.
    bool (*upload)(Queue *queue, const Buffer *to, const View *from, Error *error);
    bool (*download)(Queue *queue, const View *to, const Buffer *from, Error *error);
    // Copies the kernel's description. Its views are in this back end's memory.
    bool (*launch)(Queue *queue, const Kernel *kernel, Error *error);

    // Sets `idle` if all work is done, after waiting for that if asked, and then adds to `totals`
    // what the work since the last idle poll came to. A failed queue is idle.
    bool (*poll)(Queue *queue, bool wait, bool *idle, QueueTotals *totals, Error *error);

    // A named range on a profiler's time line. Ranges may overlap.
    uint64_t (*range_begin)(const char *name);
    void (*range_end)(uint64_t range);

    // The platform's own copy of a whole buffer to another of the same layout, timed as a kernel.
    // It is the yardstick of `volproc bench`.
    bool (*copy)(Queue *queue, const Buffer *to, const Buffer *from, Error *error);
} Backend;

const Backend *backend_cpu(void);

// NULL in a build without CUDA.
const Backend *backend_cuda(void);

END_C_LINKAGE

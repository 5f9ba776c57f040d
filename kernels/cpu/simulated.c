// A back end that behaves as a GPU does, on the CPU: it has memory of its own, to which voxels are
// uploaded, and it runs the device's coders. It lets the tests cover those paths with no GPU.
#include "kernels/backend.h"
#include "kernels/codec/host.h"
#include "kernels/cpu/queue.h"

#include <pthread.h>
#include <string.h>

// The coders run at once on the calling thread, so what was queued before must finish first.
static bool simulated_decode(Queue *queue, const DeviceBatch *batch, Error *error) {
    return cpu_queue_wait(queue, error) && host_decode(batch, error);
}

static bool simulated_encode(Queue *queue, const DeviceBatch *batch, Error *error) {
    return cpu_queue_wait(queue, error) && host_encode(batch, error);
}

static bool simulated_count_digits(Queue *queue, const DigitCounting *counting, Error *error) {
    if (!cpu_queue_wait(queue, error))
        return false;
    size_t bytes = (size_t)digit_counts_bytes(counting->query.prefix_count);
    memset(counting->scratch, 0, bytes);
    for (int64_t row = 0; row < counting->row_count; row++)
        digits_count(&counting->query, counting->rows + row * counting->pitch, counting->row_voxels,
                     counting->voxel_bytes, counting->scratch);
    memcpy(counting->counts, counting->scratch, bytes);
    return true;
}

static Backend simulated;

static void make_table(void) {
    simulated = *backend_cpu();
    simulated.uses_host_memory = false;
    simulated.decode = simulated_decode;
    simulated.count_digits = simulated_count_digits;
    simulated.encode = simulated_encode;
}

const Backend *backend_simulated(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, make_table); // It has no failures.
    return &simulated;
}

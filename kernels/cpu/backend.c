// The CPU back end's table of functions, with those that need no queue. Its one device is the host,
// so there is nothing to select or pin, and an upload or a download is just a kernel that copies.
#include "kernels/cpu/loops.h"
#include "kernels/cpu/queue.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { HUGE_PAGE = 2 << 20 };

static int cpu_count_devices(Error *why_none) {
    (void)why_none;
    return 1;
}

static bool cpu_describe(int device, DeviceInfo *info, Error *error) {
    (void)device, (void)error;
    *info = (DeviceInfo){.id = "cpu"};
    snprintf(info->model, sizeof info->model, "CPU with %s code", variant_best().name);
    info->memory_bytes = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    return true;
}

static bool cpu_select(int device, Error *error) {
    (void)device, (void)error;
    return true;
}

static bool cpu_allocate(Buffer *buffer, Error *error) {
    buffer->data = NULL;
    buffer->pitch = round_up(buffer->layout.row_bytes, CACHE_LINE);
    int64_t bytes = cpu_buffer_bytes(buffer);
    void *data = NULL;
    if (posix_memalign(&data, bytes >= HUGE_PAGE ? HUGE_PAGE : CACHE_LINE, (size_t)bytes) != 0)
        return error_fail(error,
                          "out of host memory for a buffer of %s; lower run.host_memory, run "
                          "fewer ranks on a node, or ask for more memory",
                          size_text(bytes).text);
    // Huge pages fault in many times faster. This is only advice, which Linux may ignore.
    if (bytes >= HUGE_PAGE)
        (void)madvise(data, (size_t)(bytes - bytes % HUGE_PAGE), MADV_HUGEPAGE);
    buffer->data = data;
    return true;
}

static bool cpu_release(Buffer *buffer, Error *error) {
    (void)error;
    free(buffer->data);
    buffer->data = NULL;
    return true;
}

static bool cpu_pin(void *host, int64_t bytes, Error *error) {
    (void)host, (void)bytes, (void)error;
    return true;
}

static bool cpu_unpin(void *host, Error *error) {
    (void)host, (void)error;
    return true;
}

static bool cpu_move(Queue *queue, const View *to, const View *from, Error *error) {
    Kernel kernel = {.recipe = {.copies_bits = true}, .target = *to, .source = *from};
    return cpu_queue_launch(queue, &kernel, error);
}

static bool cpu_upload(Queue *queue, const Buffer *to, const View *from, Error *error) {
    View target = buffer_view(to, from->type, &from->box);
    return cpu_move(queue, &target, from, error);
}

static bool cpu_download(Queue *queue, const View *to, const Buffer *from, Error *error) {
    View source = buffer_view(from, to->type, &to->box);
    return cpu_move(queue, to, &source, error);
}

static uint64_t cpu_range_begin(const char *name) {
    (void)name;
    return 0;
}

static void cpu_range_end(uint64_t range) {
    (void)range;
}

const Backend *backend_cpu(void) {
    static const Backend backend = {
        .name = "cpu",
        .uses_host_memory = true,
        .count_devices = cpu_count_devices,
        .describe = cpu_describe,
        .select = cpu_select,
        .allocate = cpu_allocate,
        .release = cpu_release,
        .pin = cpu_pin,
        .unpin = cpu_unpin,
        .queue_open = cpu_queue_open,
        .queue_close = cpu_queue_close,
        .fill = cpu_queue_fill,
        .upload = cpu_upload,
        .download = cpu_download,
        .launch = cpu_queue_launch,
        .poll = cpu_queue_poll,
        .range_begin = cpu_range_begin,
        .range_end = cpu_range_end,
        .copy = cpu_queue_copy,
    };
    return &backend;
}

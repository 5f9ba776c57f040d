// The CUDA back end's table of functions, with those that need no queue: finding and selecting a
// GPU, and allocating and pinning memory. kernels/backend.h says which thread may call each.
#include "kernels/compute_mode.h"
#include "kernels/cuda/check.h"
#include "kernels/cuda/pitched.h"
#include "kernels/cuda/queue.h"
#include "kernels/cuda/selection.h"

#include <nvtx3/nvToolsExt.h>
#include <stdio.h>

static int cuda_count_devices(Error *why_none) {
    int count = 0, driver = 0;
    cudaError_t status = cudaGetDeviceCount(&count);
    if (status == cudaSuccess && count > 0)
        return count;
    // CUDA reports a missing driver as one that is too old, which would mislead.
    if (cudaDriverGetVersion(&driver) == cudaSuccess && driver == 0)
        error_set(why_none, STATUS_REFUSED, "no NVIDIA driver is installed");
    else
        error_set(why_none, STATUS_REFUSED, "%s",
                  cudaGetErrorString(status == cudaSuccess ? cudaErrorNoDevice : status));
    return 0;
}

static bool cuda_describe(int device, DeviceInfo *info, Error *error) {
    struct cudaDeviceProp properties;
    if (!cuda_check(cudaGetDeviceProperties(&properties, device), "describe the GPU", error))
        return false;
    const unsigned char *u = (const unsigned char *)properties.uuid.bytes;
    (void)snprintf(info->id, sizeof info->id,
                   "GPU-%02x%02x%02x%02x-%02x%02x-%02x%02x-%02x%02x-%02x%02x%02x%02x%02x%02x", u[0],
                   u[1], u[2], u[3], u[4], u[5], u[6], u[7], u[8], u[9], u[10], u[11], u[12], u[13],
                   u[14], u[15]);
    (void)snprintf(info->model, sizeof info->model, "%s", properties.name);
    info->memory_bytes = (int64_t)properties.totalGlobalMem;
    return true;
}

static bool cuda_locate(int device, PciAddress *address, Error *error) {
    return cuda_check(cudaDeviceGetPCIBusId(address->text, sizeof address->text, device),
                      "find the GPU's PCI address", error);
}

_Static_assert(COMPUTE_MODE_PROHIBITED == (int)cudaComputeModeProhibited &&
                   COMPUTE_MODE_EXCLUSIVE_PROCESS == (int)cudaComputeModeExclusiveProcess,
               "compute_mode.h must follow cudaComputeMode");

// The mode is looked at only after a refusal, since under MPS many ranks share an exclusive card.
static bool cuda_select(int device, Error *error) {
    cudaError_t status = cudaSetDevice(device);
    int mode = cudaComputeModeDefault;
    if (status == cudaErrorDevicesUnavailable &&
        cudaDeviceGetAttribute(&mode, cudaDevAttrComputeMode, device) == cudaSuccess &&
        compute_mode_obstacle(mode))
        return error_fail(error, "CUDA could not start on GPU %d: %s", device,
                          compute_mode_obstacle(mode));
    return cuda_check(status, "start on the GPU", error);
}

static bool cuda_allocate(Buffer *buffer, Error *error) {
    char action[sizeof(Text) + 32];
    (void)snprintf(action, sizeof action, "allocate %s of device memory",
                   size_text(buffer_layout_bytes(&buffer->layout)).text);
    return cuda_check(pitched_allocate(buffer), action, error);
}

static bool cuda_release(Buffer *buffer, Error *error) {
    char *data = buffer->data;
    buffer->data = NULL;
    return !data || cuda_check(cudaFree(data), "free device memory", error);
}

static bool cuda_pin(void *host, int64_t bytes, Error *error) {
    return cuda_check(cudaHostRegister(host, (size_t)bytes, cudaHostRegisterDefault),
                      "pin host memory", error);
}

static bool cuda_unpin(void *host, Error *error) {
    return cuda_check(cudaHostUnregister(host), "unpin host memory", error);
}

static uint64_t cuda_range_begin(const char *name) {
    return nvtxRangeStartA(name);
}

static void cuda_range_end(uint64_t range) {
    nvtxRangeEnd(range);
}

const Backend *backend_cuda(void) {
    static const Backend backend = {
        .name = "cuda",
        .uses_host_memory = false,
        .count_devices = cuda_count_devices,
        .describe = cuda_describe,
        .locate = cuda_locate,
        .select = cuda_select,
        .allocate = cuda_allocate,
        .release = cuda_release,
        .pin = cuda_pin,
        .unpin = cuda_unpin,
        .queue_open = cuda_queue_open,
        .queue_close = cuda_queue_close,
        .fill = cuda_fill,
        .upload = cuda_upload,
        .download = cuda_download,
        .launch = cuda_launch,
        .decode = cuda_decode,
        .encode = cuda_encode,
        .count_digits = cuda_count_digits,
        .poll = cuda_poll,
        .range_begin = cuda_range_begin,
        .range_end = cuda_range_end,
        .copy = cuda_copy,
        .queue_borrow = cuda_queue_borrow,
        .stream_of = cuda_stream_of,
        .save_selection = cuda_save_selection,
        .restore_selection = cuda_restore_selection,
    };
    return &backend;
}

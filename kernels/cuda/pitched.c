#include "kernels/cuda/pitched.h"

static bool pitch_is_too_long(int64_t pitch) {
    return round_up(pitch, PITCH_UNIT) > INT32_MAX;
}

cudaError_t pitched_allocate(Buffer *buffer) {
    const BufferLayout *layout = &buffer->layout;
    struct cudaExtent extent = {(size_t)layout->row_bytes, (size_t)layout->rows,
                                (size_t)layout->slices};
    struct cudaPitchedPtr made = {.pitch = (size_t)round_up(layout->row_bytes, PITCH_UNIT)};
    cudaError_t status = cudaSuccess;
    if (pitch_is_too_long(layout->row_bytes))
        status = cudaMalloc(&made.ptr, (size_t)buffer_layout_bytes(layout));
    else if (layout->slices > 1)
        status = cudaMalloc3D(&made, extent);
    else if (buffer_layout_bytes(layout) > 0)
        status = cudaMallocPitch(&made.ptr, &made.pitch, extent.width, extent.height);
    buffer->data = status == cudaSuccess ? made.ptr : NULL;
    buffer->pitch = (int64_t)made.pitch;
    return status;
}

cudaError_t pitched_fill(const Buffer *buffer, int byte, cudaStream_t stream) {
    size_t pitch = (size_t)buffer->pitch;
    struct cudaExtent extent = {pitch, (size_t)buffer->layout.rows, (size_t)buffer->layout.slices};
    if (!buffer->data)
        return cudaSuccess;
    if (pitch_is_too_long(buffer->pitch))
        return cudaMemsetAsync(buffer->data, byte, pitch * extent.height * extent.depth, stream);
    struct cudaPitchedPtr whole = {buffer->data, pitch, pitch, extent.height};
    return cudaMemset3DAsync(whole, byte, extent, stream);
}

cudaError_t pitched_copy(const RowCopy *copy, cudaStream_t stream) {
    if (copy->rows == 0 || copy->row_bytes == 0)
        return cudaSuccess;
    if (!pitch_is_too_long(max_i64(copy->to_pitch, copy->from_pitch)))
        return cudaMemcpy2DAsync(copy->to, (size_t)copy->to_pitch, copy->from,
                                 (size_t)copy->from_pitch, (size_t)copy->row_bytes,
                                 (size_t)copy->rows, copy->direction, stream);
    cudaError_t status = cudaSuccess;
    for (int64_t row = 0; row < copy->rows && status == cudaSuccess; row++)
        status =
            cudaMemcpyAsync(copy->to + row * copy->to_pitch, copy->from + row * copy->from_pitch,
                            (size_t)copy->row_bytes, copy->direction, stream);
    return status;
}

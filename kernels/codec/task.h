// A DeviceBatch (coding.h), laid out in device memory and broken into the kernels that do its work.
// A back end makes the task on the main thread, and runs its kernels in order.
//
// Decoding turns each stream into the chunk's plain bytes, and scatters those into the view.
// Encoding gathers the plain bytes, and cuts them into segments that are encoded side by side. Each
// becomes a *fragment* of the stream, between a header and a trailer, and the fragments are joined.
#pragma once

#include "core/blosc_format.h"
#include "kernels/codec/coding.h"

BEGIN_C_LINKAGE

// Every kernel, each defined by TEAM_KERNEL (team.h) in a file in teams/.
#define EACH_TEAM_KERNEL(X)                                                                        \
    X(gather_chunks)                                                                               \
    X(gather_differences)                                                                          \
    X(scatter_chunks)                                                                              \
    X(measure_fragments)                                                                           \
    X(place_chunks)                                                                                \
    X(join_fragments)                                                                              \
    X(fletcher32_check)                                                                            \
    X(lz4_list_blocks)                                                                             \
    X(lz4_decode)                                                                                  \
    X(blosc_lz4_decode)                                                                            \
    X(bitshuffle_expand)                                                                           \
    X(bitshuffle_unshuffle)                                                                        \
    X(inflate_chunks)                                                                              \
    X(inflate_members)                                                                             \
    X(inflate_blosc)                                                                               \
    X(deflate_segments)                                                                            \
    X(deflate_wrap)                                                                                \
    X(gzip_wrap)                                                                                   \
    X(blosc_wrap)                                                                                  \
    X(bitshuffle_encode)                                                                           \
    X(zstd_encode)                                                                                 \
    X(verbatim_decode)                                                                             \
    X(verbatim_encode)

#define TEAM_KERNEL_NUMBER(name) KERNEL_##name,
typedef enum { NO_TEAM_KERNEL, EACH_TEAM_KERNEL(TEAM_KERNEL_NUMBER) TEAM_KERNELS } TeamKernelNumber;

enum {
    MAX_TASK_KERNELS = 8,
    // Every array below starts at a multiple of this, and so does each chunk's part of it.
    CODING_ALIGNMENT = 16,
    // So many bytes before and after each array may be read, as whole aligned words require.
    CODING_MARGIN = 64,
    // The most that a stream's header or trailer takes.
    FRAMING_BYTES = 64
};

typedef struct {
    uint32_t bytes;  // Set by the encoder.
    uint32_t offset; // In the chunk's stream.
} StreamFragment;

// Every kernel takes this. Its pointers are to device memory.
typedef struct {
    ChunkCoding coding;
    View voxels;
    int64_t count, chunk_bytes;
    StoredChunk *chunks;
    uint8_t *stored; // For encoding, it is the host's memory as the device sees it.

    // For each chunk: its voxels in C order, shuffled if the coding says so.
    uint8_t *plain;
    int64_t plain_stride;

    // For each chunk: memory for the coder's own use, which starts undefined.
    uint8_t *work;
    int64_t work_stride;

    // For encoding. A chunk's fragments are its header, one for each segment, and its trailer.
    int64_t segment_bytes, segment_count; // The last segment may be shorter.
    StreamFragment *fragments;
    uint8_t *fragment_data;
    int64_t fragment_stride;
} CodingTask;

// The kernels to run, ended by NO_TEAM_KERNEL.
typedef struct {
    TeamKernelNumber kernel[MAX_TASK_KERNELS + 1];
} KernelList;

// Before the kernels run, the back end must copy the batch's chunks to the task's, and for decoding
// its stored bytes too. Afterwards it copies the chunks back.
KernelList task_for_decoding(const DeviceBatch *batch, CodingTask *task);
KernelList task_for_encoding(const DeviceBatch *batch, CodingTask *task);

// A kernel as compiled for CUDA or for the host. Only one of its two functions is set.
typedef struct {
    const void *cuda_function;
    void (*run_on_host)(const CodingTask *task, int64_t team, void *shared); // For one team.
    int threads, shared_bytes;
    int64_t (*count_teams)(const CodingTask *task);
} TeamKernel;

SHARED_INLINE uint8_t *task_plain(const CodingTask *task, int64_t chunk) {
    return task->plain + chunk * task->plain_stride;
}

SHARED_INLINE uint8_t *task_work(const CodingTask *task, int64_t chunk) {
    return task->work + chunk * task->work_stride;
}

// The length of a stored chunk's stream, without its checksum. It is negative if that is cut short.
SHARED_INLINE int64_t task_stream_bytes(const CodingTask *task, int64_t chunk) {
    return task->chunks[chunk].bytes - (task->coding.has_fletcher32 ? 4 : 0);
}

SHARED_INLINE int64_t task_fragment_count(const CodingTask *task) {
    return task->segment_count + 2;
}

// StreamFragment 0 is the header, and segment s becomes fragment s + 1.
SHARED_INLINE StreamFragment *task_fragment(const CodingTask *task, int64_t chunk,
                                            int64_t fragment) {
    return &task->fragments[chunk * task_fragment_count(task) + fragment];
}

// What all the fragments of one chunk may take.
SHARED_INLINE int64_t task_fragment_room(const CodingTask *task) {
    return FRAMING_BYTES + task->segment_count * task->fragment_stride + FRAMING_BYTES;
}

SHARED_INLINE uint8_t *task_fragment_data(const CodingTask *task, int64_t chunk, int64_t fragment) {
    return task->fragment_data + chunk * task_fragment_room(task) +
           (fragment == 0 ? 0 : FRAMING_BYTES + (fragment - 1) * task->fragment_stride);
}

END_C_LINKAGE

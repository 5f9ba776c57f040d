// Lays a batch out in device memory and chooses its kernels. It implements coding.h and task.h, and
// holds the list of all coders.
#include "kernels/codec/coders.h"

static const StreamDecoder *const DECODERS[STREAM_KINDS] = {
    [STREAM_PLAIN] = &verbatim_decoder,
    [STREAM_GZIP] = &gzip_decoder,
    [STREAM_LZ4] = &lz4_decoder,
    [STREAM_BITSHUFFLE_LZ4] = &bitshuffle_lz4_decoder,
    [STREAM_GZIP_MEMBER] = &gzip_member_decoder,
    [STREAM_BLOSC_LZ4] = &blosc_lz4_decoder,
    [STREAM_BLOSC_ZLIB] = &blosc_zlib_decoder,
};

static const StreamEncoder *const ENCODERS[STREAM_KINDS] = {
    [STREAM_PLAIN] = &verbatim_encoder,
    [STREAM_ZSTD] = &zstd_encoder,
    [STREAM_BITSHUFFLE_LZ4] = &bitshuffle_lz4_encoder,
    [STREAM_GZIP] = &gzip_encoder,
    [STREAM_GZIP_MEMBER] = &gzip_member_encoder,
    [STREAM_BLOSC_ZSTD] = &blosc_zstd_encoder,
};

// Kernels count a chunk's bytes and bits in 32 bits.
enum { LARGEST_CHUNK_BYTES = 256 << 20 };

// The offsets of a Blosc buffer's blocks must fit the room for a stream's header.
enum {
    LARGEST_BLOSC_CHUNK_BYTES =
        (FRAMING_BYTES - BLOSC_HEADER_BYTES) / BLOSC_NUMBER_BYTES * BLOSC_BLOCK_BYTES
};

bool coding_can_decode(const ChunkCoding *coding) {
    return DECODERS[coding->stream] && coding_chunk_bytes(coding) <= LARGEST_CHUNK_BYTES;
}

bool coding_can_encode(const ChunkCoding *coding) {
    int64_t most =
        stream_is_blosc(coding->stream) ? LARGEST_BLOSC_CHUNK_BYTES : LARGEST_CHUNK_BYTES;
    return ENCODERS[coding->stream] && coding_chunk_bytes(coding) <= most && !coding->is_swapped &&
           !coding->has_fletcher32;
}

// Hands out the arrays of a task from its scratch memory. Without memory it only adds up sizes.
typedef struct {
    char *memory;
    int64_t used;
} ScratchCursor;

static void *scratch_take(ScratchCursor *cursor, int64_t bytes) {
    int64_t start = cursor->used + CODING_MARGIN;
    cursor->used = start + round_up(bytes, CODING_ALIGNMENT) + CODING_MARGIN;
    return cursor->memory ? cursor->memory + start : NULL;
}

static CodingTask lay_out_chunks(const DeviceBatch *batch, int64_t work_bytes,
                                 ScratchCursor *cursor) {
    CodingTask task = {.coding = batch->coding,
                       .voxels = batch->voxels,
                       .count = batch->count,
                       .chunk_bytes = coding_chunk_bytes(&batch->coding),
                       .work_stride = round_up(work_bytes, CODING_ALIGNMENT)};
    task.plain_stride = round_up(task.chunk_bytes, CODING_ALIGNMENT);
    task.chunks = scratch_take(cursor, task.count * (int64_t)sizeof(StoredChunk));
    task.plain = scratch_take(cursor, task.count * task.plain_stride);
    task.work = scratch_take(cursor, task.count * task.work_stride);
    return task;
}

static CodingTask lay_out_decoding(const DeviceBatch *batch, ScratchCursor *cursor) {
    const StreamDecoder *decoder = DECODERS[batch->coding.stream];
    CodingTask task = lay_out_chunks(
        batch, decoder->work_bytes ? decoder->work_bytes(&batch->coding) : 0, cursor);
    task.stored = scratch_take(cursor, batch->stored_bytes);
    return task;
}

static CodingTask lay_out_encoding(const DeviceBatch *batch, ScratchCursor *cursor) {
    const StreamEncoder *encoder = ENCODERS[batch->coding.stream];
    CodingTask task = lay_out_chunks(
        batch, encoder->work_bytes ? encoder->work_bytes(&batch->coding) : 0, cursor);
    task.stored = batch->stored;
    task.segment_bytes = encoder->segment_bytes;
    task.segment_count = divide_up(task.chunk_bytes, task.segment_bytes);
    // A chunk that is shorter than a segment needs that much less room.
    int64_t unused = max_i64(0, task.segment_bytes - task.chunk_bytes);
    task.fragment_stride = round_up(encoder->fragment_bytes - unused, CODING_ALIGNMENT);
    task.fragments = scratch_take(cursor, task.count * task_fragment_count(&task) *
                                              (int64_t)sizeof(StreamFragment));
    task.fragment_data = scratch_take(cursor, task.count * task_fragment_room(&task));
    return task;
}

int64_t coding_bound(const ChunkCoding *coding) {
    CodingTask task = lay_out_encoding(&(DeviceBatch){.coding = *coding}, &(ScratchCursor){0});
    return task_fragment_room(&task);
}

int64_t decoding_scratch_bytes(const ChunkCoding *coding, int64_t count, int64_t stored_bytes) {
    ScratchCursor cursor = {0};
    (void)lay_out_decoding(
        &(DeviceBatch){.coding = *coding, .count = count, .stored_bytes = stored_bytes}, &cursor);
    return cursor.used;
}

int64_t encoding_scratch_bytes(const ChunkCoding *coding, int64_t count) {
    ScratchCursor cursor = {0};
    (void)lay_out_encoding(&(DeviceBatch){.coding = *coding, .count = count}, &cursor);
    return cursor.used;
}

static void list_add(KernelList *list, const TeamKernelNumber *kernels, int count) {
    int length = 0;
    while (list->kernel[length] != NO_TEAM_KERNEL)
        length++;
    for (int i = 0; i < count && kernels[i] != NO_TEAM_KERNEL; i++)
        list->kernel[length++] = kernels[i];
}

KernelList task_for_decoding(const DeviceBatch *batch, CodingTask *task) {
    const StreamDecoder *decoder = DECODERS[batch->coding.stream];
    *task = lay_out_decoding(batch, &(ScratchCursor){.memory = batch->scratch});
    KernelList list = {0};
    if (batch->coding.has_fletcher32)
        list_add(&list, (TeamKernelNumber[]){KERNEL_fletcher32_check}, 1);
    list_add(&list, decoder->kernel, COUNT_OF(decoder->kernel));
    list_add(&list, (TeamKernelNumber[]){KERNEL_scatter_chunks}, 1);
    return list;
}

KernelList task_for_encoding(const DeviceBatch *batch, CodingTask *task) {
    const StreamEncoder *encoder = ENCODERS[batch->coding.stream];
    *task = lay_out_encoding(batch, &(ScratchCursor){.memory = batch->scratch});
    KernelList list = {
        {batch->coding.has_differences ? KERNEL_gather_differences : KERNEL_gather_chunks}};
    list_add(&list, encoder->kernel, COUNT_OF(encoder->kernel));
    list_add(
        &list,
        (TeamKernelNumber[]){KERNEL_measure_fragments, KERNEL_place_chunks, KERNEL_join_fragments},
        3);
    return list;
}

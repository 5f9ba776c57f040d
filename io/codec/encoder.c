#include "io/codec/encoder.h"

#include "core/compressors.h"

#include <libdeflate.h>
#include <string.h>
#define ZSTD_STATIC_LINKING_ONLY // For a context in our own memory.
#include <zstd.h>

enum { CACHE_LINE = 64 };

int64_t encoder_bound(const Array *array) {
    size_t bytes = (size_t)array_chunk_bytes(array);
    switch (array->storage.compression) {
    case COMPRESSION_GZIP: return (int64_t)libdeflate_zlib_compress_bound(NULL, bytes);
    case COMPRESSION_ZSTD: return (int64_t)ZSTD_compressBound(bytes);
    default: return (int64_t)bytes;
    }
}

// zstd's tables lie at the start of the workspace. If zstd allocated them, every worker's heap
// would keep a set after it was freed, however few workers encode at once.
static size_t zstd_table_bytes(const Array *array) {
    if (array->storage.compression != COMPRESSION_ZSTD)
        return 0;
    size_t bytes = ZSTD_estimateCCtxSize_usingCParams(
        ZSTD_getCParams(array->storage.level, (size_t)array_chunk_bytes(array), 0));
    return (size_t)round_up((int64_t)bytes, CACHE_LINE);
}

static int64_t workspace_bytes(const Array *array) {
    return (int64_t)zstd_table_bytes(array) + array_chunk_bytes(array) + encoder_bound(array);
}

// libdeflate allocates its own tables, which are small.
static int64_t gzip_table_bytes(const Array *array) {
    bool is_gzip = array->storage.compression == COMPRESSION_GZIP;
    return is_gzip ? compressor_state_bytes(&array->storage, array_chunk_bytes(array)) : 0;
}

int64_t encoder_staging_bytes(const Array *array) {
    return workspace_bytes(array) + gzip_table_bytes(array);
}

void *encoder_take_workspace(const Array *array, Error *error) {
    return staging_take_for_coder(array->workers->staging, workspace_bytes(array),
                                  gzip_table_bytes(array), error);
}

bool encoder_open(Encoder *encoder, const Array *array, void *workspace, Error *error) {
    const Storage *storage = &array->storage;
    size_t table_bytes = zstd_table_bytes(array);
    char *plain = (char *)workspace + table_bytes;
    *encoder =
        (Encoder){.array = array, .plain = plain, .packed = plain + array_chunk_bytes(array)};
    if (storage->compression == COMPRESSION_GZIP)
        encoder->gzip = libdeflate_alloc_compressor(storage->level);
    if (storage->compression == COMPRESSION_ZSTD)
        encoder->zstd = ZSTD_initStaticCCtx(workspace, table_bytes);
    return encoder->gzip || encoder->zstd || storage->compression == COMPRESSION_NONE ||
           error_fail(error, "out of host memory for a compressor; lower run.threads");
}

void encoder_close(Encoder *encoder) {
    libdeflate_free_compressor(encoder->gzip);
}

// The whole chunk in C order: where it already lies so in the block, else in `spare`.
static const char *gather(const Array *array, const View *block, const Box *chunk, char *spare) {
    Box full = *chunk;
    memcpy(full.count, array->storage.chunk, sizeof full.count);
    View dense = view_dense(spare, array->type, &full);
    bool is_whole = box_voxels(chunk) == box_voxels(&full), in_order = is_whole;
    for (int axis = 0; axis < AXES; axis++)
        in_order = in_order && (full.count[axis] == 1 || dense.stride[axis] == block->stride[axis]);
    if (in_order)
        return view_at(block, chunk->start);
    if (!is_whole)
        memset(spare, 0, (size_t)array_chunk_bytes(array));
    view_copy(&dense, block, chunk);
    return spare;
}

// Inlined for each size, where the compiler vectorises it.
SHARED_INLINE void shuffle_size(char *restrict to, const char *restrict from, int64_t count,
                                int size) {
    enum { BATCH = 256 };
    int64_t done = 0;
    for (char planes[sizeof(int64_t)][BATCH]; done + BATCH <= count; done += BATCH) {
        for (int i = 0; i < BATCH; i++)
            for (int byte = 0; byte < size; byte++)
                planes[byte][i] = from[(done + i) * size + byte];
        for (int byte = 0; byte < size; byte++)
            memcpy(to + byte * count + done, planes[byte], BATCH);
    }
    for (; done < count; done++)
        for (int byte = 0; byte < size; byte++)
            to[byte * count + done] = from[done * size + byte];
}

static void shuffle(char *to, const char *from, int64_t count, int size) {
    if (size == 2)
        shuffle_size(to, from, count, 2);
    else if (size == 4)
        shuffle_size(to, from, count, 4);
    else
        shuffle_size(to, from, count, 8);
}

// Gives the size of what is now in `packed`, or 0.
static size_t compress(Encoder *encoder, const char *voxels, Error *error) {
    const Array *array = encoder->array;
    size_t bytes = (size_t)array_chunk_bytes(array), room = (size_t)encoder_bound(array);
    size_t packed = encoder->gzip ? libdeflate_zlib_compress(encoder->gzip, voxels, bytes,
                                                             encoder->packed, room)
                                  : ZSTD_compressCCtx(encoder->zstd, encoder->packed, room, voxels,
                                                      bytes, array->storage.level);
    if (packed > 0 && packed <= room)
        return packed;
    error_set(error, STATUS_FAILED, "cannot compress a chunk of '%s': %s; try a lower level",
              array->output, packed ? ZSTD_getErrorName(packed) : "it outgrew its bound");
    return 0;
}

const void *encoder_run(Encoder *encoder, const View *block, const Box *chunk, int64_t *bytes,
                        Error *error) {
    const Array *array = encoder->array;
    int size = dtype_size(array->type);
    bool shuffles = array->storage.shuffle && size > 1;
    const char *voxels = gather(array, block, chunk, shuffles ? encoder->packed : encoder->plain);
    *bytes = array_chunk_bytes(array);
    if (shuffles) {
        shuffle(encoder->plain, voxels, *bytes / size, size);
        voxels = encoder->plain;
    }
    if (array->storage.compression == COMPRESSION_NONE)
        return voxels;
    *bytes = (int64_t)compress(encoder, voxels, error);
    return *bytes > 0 ? encoder->packed : NULL;
}

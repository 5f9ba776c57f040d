#include "io/array/read/chunked.h"

#include "io/array/format_reading.h"
#include "io/array/read/contiguous.h"
#include "io/array/read/decode.h"
#include "io/array/read/fill.h"
#include "io/array/read/library_read.h"
#include "io/array/read/list_chunks.h"

#include <string.h>

enum {
    // Small chunks share a batch, and so a task, until they decode to this many bytes.
    BATCH_BYTES = 512 << 10,
    // From this size, only the wanted part of an unfiltered chunk is read, straight to its place.
    DIRECT_BYTES = 64 << 10
};

static bool is_read_directly(const Source *source, const CodecChain *chain) {
    return chain->count == 0 && !source->is_transposed && chain->chunk_bytes >= DIRECT_BYTES;
}

// An unfiltered chunk of the wrong size goes to the decoder, which says that it is corrupt.
bool chunked_reads_directly(const Source *source, const CodecChain *chain, const Box *chunk,
                            int64_t stored_bytes) {
    int64_t missing = (int64_t)chain->chunk_bytes - stored_bytes;
    return is_read_directly(source, chain) && missing >= 0 &&
           missing <= source_spare_bytes(source, chunk);
}

int64_t chunked_staging_bytes(const Source *source) {
    const CodecChain *chain = &source->chain;
    if (is_read_directly(source, chain))
        return 0;
    return (int64_t)(chain->chunk_bytes + chain_scratch_bytes(chain) + chain_decoder_bytes(chain));
}

static bool needs_decoding(const Source *source, const ChunkBatch *batch,
                           const LocatedChunk *chunk) {
    Box whole = chunk_batch_box(batch, chunk);
    return chunk->state == CHUNK_STORED &&
           !chunked_reads_directly(source, chunk->chain, &whole, chunk->size);
}

static bool start_without_decoding(Source *source, const ChunkBatch *batch,
                                   const LocatedChunk *chunk, const View *into,
                                   const ReadCall *call, Error *error) {
    Box whole = chunk_batch_box(batch, chunk), wanted = box_intersect(&whole, &into->box);
    View part = view_part(into, &wanted);
    if (chunk->state == CHUNK_ABSENT)
        return fill_start(source, &part, call, error);
    if (chunk->state == CHUNK_LIBRARY)
        return library_read(source, &part, call, error);
    Segment stored = {chunk->file, chunk->offset, chunk->size, NULL};
    return contiguous_start(source, &whole, &stored, &part, call, error);
}

// Takes the chunks that need no decoding out of the batch, and hands the rest to the decoder.
static bool start_batch(Source *source, ChunkBatch *batch, const View *into, const ReadCall *call,
                        Error *error) {
    int kept = 0;
    for (int i = 0; i < batch->count; i++) {
        if (needs_decoding(source, batch, &batch->chunk[i]))
            batch->chunk[kept++] = batch->chunk[i];
        else if (!start_without_decoding(source, batch, &batch->chunk[i], into, call, error))
            return false;
    }
    batch->count = kept;
    return kept == 0 || decode_start(source, batch, into, call, error);
}

bool chunked_start(Source *source, const View *into, const ReadCall *call, Error *error) {
    ChunkBatch batch; // It is large and often holds one chunk, so it is not zeroed.
    batch.grid = box_round_out(&into->box, source->chunk);
    memcpy(batch.chunk_shape, source->chunk, sizeof batch.chunk_shape);
    int64_t count = box_tile_count(&batch.grid, source->chunk);
    int64_t fitting = BATCH_BYTES / max_i64(1, (int64_t)source->chain.chunk_bytes);
    int64_t per_batch = max_i64(1, min_i64(fitting, MOST_BATCH_CHUNKS));
    bool ok = source_open_file(source, error);
    for (int64_t first = 0; ok && first < count; first += per_batch) {
        batch.count = (int)min_i64(per_batch, count - first);
        for (int i = 0; i < batch.count; i++)
            batch.chunk[i] = (LocatedChunk){.number = first + i};
        ok = source->format->reading->locate(source, &batch, error) &&
             (call->list ? chunk_list_add(call->list, source, &batch, into, error)
                         : start_batch(source, &batch, into, call, error));
        if (call->list && call->list->is_unusable)
            break;
    }
    return ok;
}

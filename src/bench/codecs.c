#include "src/bench/codecs.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { ALIGNMENT = 16 };

CodecCase codec_case(int number) {
    return (CodecCase){.specimen = &SPECIMEN_LIST[number / 4 / STREAM_KINDS],
                       .codec = &BENCH_CODECS[number / 4 % STREAM_KINDS],
                       .encodes = number & 2,
                       .is_on_device = number & 1};
}

Text codec_case_name(const CodecCase *spec) {
    Text name;
    snprintf(name.text, sizeof name.text, "%s %s %s, %s %s", spec->is_on_device ? "GPU" : "CPU",
             spec->encodes ? "encode" : "decode", spec->codec->name, spec->specimen->name,
             dtype_name(spec->specimen->type));
    return name;
}

static ChunkCoding case_coding(const CodecRig *rig, const CodecCase *spec) {
    const int64_t *length = rig->shape.length;
    return (ChunkCoding){.type = spec->specimen->type,
                         .chunk = {1, 1, 1, 1, length[LAST_AXIS - 1], length[LAST_AXIS]},
                         .stream = spec->codec->stream,
                         .is_shuffled = spec->codec->is_shuffled};
}

bool codec_case_is_possible(const CodecRig *rig, const CodecCase *spec) {
    ChunkCoding coding = case_coding(rig, spec);
    if (!spec->is_on_device)
        return !spec->encodes || bench_codec_is_written(spec->codec);
    return !rig->rig->backend->uses_host_memory &&
           (spec->encodes ? coding_can_encode(&coding) : coding_can_decode(&coding));
}

static bool reallocate(const Backend *backend, Buffer *buffer, BufferLayout layout, Error *error) {
    if (!backend->release(buffer, error))
        return false;
    buffer->layout = layout;
    return backend->allocate(buffer, error);
}

static BufferLayout run_of(int64_t bytes) {
    return (BufferLayout){0, bytes, 1, 1};
}

static View host_view(const CodecRig *rig, const Buffer *buffer) {
    Box whole = shape_box(&rig->shape);
    return view_dense(buffer->data, rig->specimen->type, &whole);
}

static bool load_specimen(CodecRig *rig, const Specimen *specimen, Error *error) {
    rig->specimen = specimen;
    rig->frames.codec = NULL;
    Box whole = shape_box(&rig->shape);
    BufferLayout layout = unpadded_layout(specimen->type, &whole);
    if (!reallocate(backend_cpu(), &rig->original, layout, error) ||
        !reallocate(backend_cpu(), &rig->decoded, layout, error))
        return false;
    View original = host_view(rig, &rig->original);
    return frames_paint(rig->rig->pool, specimen, &original, error);
}

static bool unpin(CodecRig *rig, Error *error) {
    bool was_pinned = rig->is_pinned;
    rig->is_pinned = false;
    return !was_pinned || rig->rig->backend->unpin(rig->pinned.data, error);
}

// Lays out both sets of stored chunks, with room for whatever either encoder makes. Pinning is
// slow, so the memory is kept if it is large enough.
static bool lay_out_stored(CodecRig *rig, Error *error) {
    const FrameBatch *frames = &rig->frames;
    int64_t room =
        round_up(max_i64(frames_bound(frames),
                         coding_can_encode(&frames->coding) ? coding_bound(&frames->coding) : 0),
                 ALIGNMENT);
    rig->chunk_room = room;
    int64_t table_bytes = round_up(frames->count * (int64_t)sizeof(StoredChunk), ALIGNMENT);
    int64_t set_bytes = table_bytes + frames->count * room;
    if (rig->pinned.layout.row_bytes < 2 * set_bytes) {
        if (!unpin(rig, error) ||
            !reallocate(backend_cpu(), &rig->pinned, run_of(2 * set_bytes), error) ||
            !rig->rig->backend->pin(rig->pinned.data, 2 * set_bytes, error))
            return false;
        rig->is_pinned = true;
    }
    StoredFrames *sets[] = {&rig->by_cores, &rig->latest};
    for (int set = 0; set < COUNT_OF(sets); set++) {
        char *start = rig->pinned.data + set * set_bytes;
        *sets[set] = (StoredFrames){(StoredChunk *)start, (uint8_t *)start + table_bytes};
        for (int64_t i = 0; i < frames->count; i++)
            sets[set]->chunks[i] = (StoredChunk){.corner = {[FIRST_AXIS] = i}, .offset = i * room};
    }
    return true;
}

// Encodes the batch on the cores, and closes the gaps between its chunks, as they lie in a file.
static bool load_codec(CodecRig *rig, const CodecCase *spec, Error *error) {
    FrameBatch *frames = &rig->frames;
    *frames = (FrameBatch){rig->rig->pool, spec->codec, case_coding(rig, spec),
                           rig->shape.length[FIRST_AXIS], NULL};
    if (!reallocate(backend_cpu(), &rig->workspace, run_of(frames_workspace_bytes(frames)), error))
        return false;
    frames->workspace = rig->workspace.data;
    View original = host_view(rig, &rig->original);
    if (!lay_out_stored(rig, error) || !frames_encode(frames, &original, &rig->by_cores, error))
        return false;
    rig->cores_bytes = 0;
    for (int64_t i = 0; i < frames->count; i++) {
        StoredChunk *chunk = &rig->by_cores.chunks[i];
        memmove(rig->by_cores.data + rig->cores_bytes, rig->by_cores.data + chunk->offset,
                (size_t)chunk->bytes);
        chunk->offset = rig->cores_bytes;
        rig->cores_bytes += chunk->bytes;
    }
    return true;
}

static bool decode_on_cores(Rig *unused, const void *work, Error *error) {
    (void)unused;
    const CodecRig *rig = work;
    View decoded = host_view(rig, &rig->decoded);
    return frames_decode(&rig->frames, &rig->by_cores, &decoded, error);
}

static bool encode_on_cores(Rig *unused, const void *work, Error *error) {
    (void)unused;
    const CodecRig *rig = work;
    View original = host_view(rig, &rig->original);
    return frames_encode(&rig->frames, &original, &rig->latest, error);
}

static bool enqueue_decoding(Rig *rig, const void *work, Error *error) {
    return rig->backend->decode(rig->queue, work, error);
}

static bool enqueue_encoding(Rig *rig, const void *work, Error *error) {
    return rig->backend->encode(rig->queue, work, error);
}

static bool prepare_device(CodecRig *rig, bool encodes, DeviceBatch *batch, Error *error) {
    const Backend *backend = rig->rig->backend;
    const ChunkCoding *coding = &rig->frames.coding;
    int64_t count = rig->frames.count;
    const StoredFrames *stored = encodes ? &rig->latest : &rig->by_cores;
    int64_t stored_bytes = encodes ? count * rig->chunk_room : rig->cores_bytes;
    int64_t scratch_bytes = encodes ? encoding_scratch_bytes(coding, count)
                                    : decoding_scratch_bytes(coding, count, stored_bytes);
    View original = host_view(rig, &rig->original);
    if (!reallocate(backend, &rig->device_voxels, buffer_layout(coding->type, rig->shape.length),
                    error) ||
        !reallocate(backend, &rig->device_scratch, run_of(scratch_bytes), error))
        return false;
    *batch = (DeviceBatch){.coding = *coding,
                           .voxels = buffer_view(&rig->device_voxels, coding->type, &original.box),
                           .chunks = stored->chunks,
                           .count = count,
                           .stored = stored->data,
                           .stored_bytes = stored_bytes,
                           .scratch = rig->device_scratch.data};
    Queue *queue = rig->rig->queue;
    return backend->fill(queue, &rig->device_scratch, POISON_BYTE, error) &&
           (encodes ? backend->upload(queue, &rig->device_voxels, &original, error)
                    : backend->fill(queue, &rig->device_voxels, POISON_BYTE, error)) &&
           rig_wait(rig->rig, &(QueueTotals){0}, error);
}

static bool time_device(CodecRig *rig, bool encodes, double *seconds, Error *error) {
    DeviceBatch batch;
    if (!prepare_device(rig, encodes, &batch, error) ||
        !rig_time(rig->rig, encodes ? enqueue_encoding : enqueue_decoding, &batch, seconds, error))
        return false;
    View decoded = host_view(rig, &rig->decoded);
    return encodes ||
           (rig->rig->backend->download(rig->rig->queue, &decoded, &rig->device_voxels, error) &&
            rig_wait(rig->rig, &(QueueTotals){0}, error));
}

static Text first_fault(const CodecRig *rig, const StoredFrames *stored) {
    Text fault = {0};
    int64_t bytes = coding_chunk_bytes(&rig->frames.coding);
    for (int64_t i = 0; i < rig->frames.count && !fault.text[0]; i++)
        if (stored->chunks[i].is_declined)
            snprintf(fault.text, sizeof fault.text, "chunk %" PRId64 " did not decode", i);
        else if (memcmp(rig->original.data + i * bytes, rig->decoded.data + i * bytes,
                        (size_t)bytes) != 0)
            snprintf(fault.text, sizeof fault.text, "chunk %" PRId64 " has other voxels", i);
    return fault;
}

// Wipes what an earlier case left, so that it cannot pass for this one's result.
static void forget_results(CodecRig *rig) {
    memset(rig->decoded.data, POISON_BYTE, (size_t)rig->decoded.layout.row_bytes);
    for (int64_t i = 0; i < rig->frames.count; i++) {
        memset(rig->latest.data + rig->latest.chunks[i].offset, POISON_BYTE,
               (size_t)rig->latest.chunks[i].bytes);
        rig->latest.chunks[i].offset = i * rig->chunk_room; // The device closes the gaps.
        rig->latest.chunks[i].bytes = 0;
        rig->latest.chunks[i].is_declined = rig->by_cores.chunks[i].is_declined = false;
    }
}

bool measure_codec(CodecRig *rig, const CodecCase *spec, CodecRow *row, Error *error) {
    if ((rig->specimen != spec->specimen && !load_specimen(rig, spec->specimen, error)) ||
        (rig->frames.codec != spec->codec && !load_codec(rig, spec, error)))
        return false;
    forget_results(rig);
    *row = (CodecRow){.spec = *spec,
                      .measured = {.name = codec_case_name(spec),
                                   .type = spec->specimen->type,
                                   .shape = rig->shape,
                                   .bytes = rig->original.layout.row_bytes},
                      .cores_bytes = rig->cores_bytes};
    double *seconds = &row->measured.seconds;
    View decoded = host_view(rig, &rig->decoded);
    bool ok = spec->is_on_device
                  ? time_device(rig, spec->encodes, seconds, error)
                  : rig_time(rig->rig, spec->encodes ? encode_on_cores : decode_on_cores, rig,
                             seconds, error);
    if (!ok || (spec->encodes && !frames_decode(&rig->frames, &rig->latest, &decoded, error)))
        return false;
    const StoredFrames *stored = spec->encodes ? &rig->latest : &rig->by_cores;
    for (int64_t i = 0; i < rig->frames.count; i++)
        row->stored_bytes += stored->chunks[i].bytes;
    row->measured.fault = first_fault(rig, stored);
    return true;
}

bool codec_rig_close(CodecRig *rig, Error *error) {
    bool ok = rig_wait(rig->rig, &(QueueTotals){0}, error);
    ok = unpin(rig, error) && ok;
    ok = rig->rig->backend->release(&rig->device_voxels, error) && ok;
    ok = rig->rig->backend->release(&rig->device_scratch, error) && ok;
    Buffer *on_host[] = {&rig->original, &rig->decoded, &rig->workspace, &rig->pinned};
    for (int i = 0; i < COUNT_OF(on_host); i++)
        ok = backend_cpu()->release(on_host[i], error) && ok;
    return ok;
}

#include "src/plan/encoding.h"

#include "src/plan/pass_memory.h"
#include "src/plan/tuning.h"

#include <math.h>
#include <string.h>

// The device's coders do not search as the higher levels do, and gzip's level 0 must only store.
enum { DEVICE_LEVEL = 1 };

static StreamKind stream_of_storage(const Storage *storage) {
    static const StreamKind streams[] = {[COMPRESSION_GZIP] = STREAM_GZIP,
                                         [COMPRESSION_ZSTD] = STREAM_ZSTD,
                                         [COMPRESSION_BITSHUFFLE_LZ4] = STREAM_BITSHUFFLE_LZ4};
    return storage->framing == FRAMING_BLOSC  ? STREAM_BLOSC_ZSTD
           : storage->framing == FRAMING_GZIP ? STREAM_GZIP_MEMBER
                                              : streams[storage->compression];
}

ChunkCoding output_coding(const Graph *graph) {
    const Storage *storage = &graph->storage;
    ChunkCoding coding = {.type = graph_output(graph)->type,
                          .stream = stream_of_storage(storage),
                          .is_shuffled = storage->shuffle,
                          .has_differences = storage->predictor,
                          .omits_zeros = storage->zarr_version != 0};
    memcpy(coding.chunk, storage->chunk, sizeof coding.chunk);
    return coding;
}

// A high level of compression is tens of times slower. That matters because a stop waits for the
// blocks in flight.
double core_encoding_seconds(const Storage *storage) {
    if (storage->compression == COMPRESSION_NONE)
        return 1 / CPU_COPY_RATE;
    if (storage->compression == COMPRESSION_BITSHUFFLE_LZ4)
        return 1 / BITSHUFFLE_ENCODE_RATE;
    double doublings =
        storage->compression == COMPRESSION_GZIP ? GZIP_DOUBLINGS_A_LEVEL : ZSTD_DOUBLINGS_A_LEVEL;
    return exp2(doublings * fmax(0, storage->level - 1)) / ENCODE_RATE;
}

static double rank_output_bytes(const Planner *planner) {
    return node_bytes(graph_output(planner->graph)) / planner->resources->ranks;
}

double checked_share(const Planner *planner) {
    ChunkCoding coding = output_coding(planner->graph);
    double sample_bytes = fmax((double)coding_chunk_bytes(&coding), LEAST_SIZE_SAMPLE_BYTES);
    return fmin(1, SIZE_SAMPLES * sample_bytes / rank_output_bytes(planner));
}

static bool device_is_able(const Planner *planner, const Pass *pass) {
    const Storage *storage = &planner->graph->storage;
    if (!planner->resources->on_device || !pass_compresses(planner->graph, pass) ||
        storage->level != DEVICE_LEVEL)
        return false;
    ChunkCoding coding = output_coding(planner->graph);
    return coding_can_encode(&coding);
}

static bool device_is_faster(const Planner *planner, const Pass *pass) {
    double bytes = rank_output_bytes(planner);
    double on_cores =
        bytes * core_encoding_seconds(&planner->graph->storage) / planner->resources->threads;
    double on_device =
        DEVICE_CODER_START_SECONDS + bytes / DEVICE_ENCODE_RATE + checked_share(planner) * on_cores;
    if (pass->term_count == 1) // Only the encoder makes such a pass upload its blocks.
        on_device += bytes / TRANSFER_RATE;
    return on_device < on_cores;
}

// False if a block is too large for one batch.
static bool size_encoding(const Graph *graph, const Pass *pass, DeviceEncoding *encoding) {
    ChunkCoding coding = output_coding(graph);
    int64_t chunks = 1, bound = coding_bound(&coding);
    for (int axis = 0; axis < AXES; axis++)
        chunks *= divide_up(pass->block[axis], coding.chunk[axis]);
    if (chunks > MOST_ENCODED_BYTES / bound)
        return false;
    int64_t table_bytes = chunks * ENCODED_ENTRY_BYTES;
    *encoding = (DeviceEncoding){.chunks = chunks,
                                 .area_bytes = round_up(table_bytes, HOST_BUFFER_UNIT) +
                                               round_up(chunks * bound, HOST_BUFFER_UNIT),
                                 .scratch_bytes = encoding_scratch_bytes(&coding, chunks)};
    int64_t block_bytes =
        extent_voxels(pass->terms[pass->term_count - 1].extent) * dtype_size(coding.type);
    int64_t reused_bytes = pass->term_count > 1 ? round_up(block_bytes, HOST_BUFFER_UNIT) : 0;
    encoding->added_host_bytes = max_i64(0, encoding->area_bytes - reused_bytes);
    return true;
}

void pass_choose_encoding(const Planner *planner, Pass *pass) {
    const Resources *resources = planner->resources;
    bool is_forced = resources->codecs == CODECS_ON_DEVICE;
    if (resources->codecs == CODECS_ON_CORES || !device_is_able(planner, pass) ||
        !(is_forced || device_is_faster(planner, pass)) ||
        !size_encoding(planner->graph, pass, &pass->encoding))
        return;
    int slots = is_forced ? 1 : (int)min_i64(AMPLE_SLOTS, pass_rank_parts(pass, resources->ranks));
    PassMemory memory = pass_memory(planner, pass);
    if (pass_memory_slots(&memory, resources, slots) < slots)
        pass->encoding = (DeviceEncoding){0};
    pass->defies_choice = is_forced && !pass_encodes_on_device(pass);
}

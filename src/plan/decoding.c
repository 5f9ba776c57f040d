#include "src/plan/decoding.h"

#include "src/plan/decode_rates.h"
#include "src/plan/parts.h"
#include "src/plan/pass_memory.h"
#include "src/plan/tuning.h"
#include "src/plan/workload.h"

#include <math.h>

// What one slot reads of a leaf.
typedef struct {
    double chunks, stored_bytes;
} LeafLoad;

void pass_clear_decoding(Pass *pass) {
    pass->decoding_bytes = 0;
    pass->cores_decode_too = false;
    for (int term = 0; term < pass->term_count; term++)
        pass->terms[term].decoding = (LeafDecoding){0};
}

// Raises each candidate's load to what it is in one block, or in one part of that.
static void loads_raise(const Planner *planner, const Pass *pass, int sample,
                        const bool *is_candidate, LeafLoad *loads) {
    Box boxes[MAX_TERMS], block = sample_block(pass, sample);
    part_walk(planner->graph, pass, &block, sample, REACH_ESTIMATE, boxes);
    for (int term = 0; term < pass->term_count; term++) {
        if (!is_candidate[term] || box_voxels(&boxes[term]) == 0)
            continue;
        Workload work = {0};
        work_read(&work, planner, pass, term, boxes, STRIP_SAMPLES);
        loads[term].chunks = fmax(loads[term].chunks, work.decode.chunks);
        loads[term].stored_bytes = fmax(loads[term].stored_bytes, work.stored_bytes_read);
    }
}

// A block whose chunks exceed this room is left to the cores when it is read.
static LeafDecoding room_for(const ChunkCoding *coding, const Term *leaf, const LeafLoad *load) {
    int64_t dense_bytes = extent_voxels(leaf->extent) * dtype_size(coding->type);
    int64_t stored_bytes = max_i64(dense_bytes, (int64_t)(STORED_BYTES_ROOM * load->stored_bytes));
    return (LeafDecoding){.chunks = (int64_t)ceil(CHUNK_COUNT_ROOM * load->chunks),
                          .stored_bytes = round_up(stored_bytes, HOST_BUFFER_UNIT)};
}

static void leaf_choose_decoding(const Planner *planner, Pass *pass, int term,
                                 const LeafLoad *load) {
    const Resources *resources = planner->resources;
    const ChunkCoding *coding = term_dataset(planner, pass, term)->coding;
    const DecodeRates *rates = decode_rates(coding);
    double in_flight = load->chunks * DECODING_SLOTS;
    double on_device = fmin(rates->device, rates->stream * in_flight);
    double on_cores = rates->core * fmin(resources->threads, in_flight);
    // This also keeps the exact sizes below from overflowing.
    bool may_fit =
        load->chunks * (double)coding_chunk_bytes(coding) < (double)resources->device_bytes &&
        load->stored_bytes < (double)resources->device_bytes;
    if (!may_fit || (on_device <= on_cores && resources->codecs != CODECS_ON_DEVICE))
        return;
    LeafDecoding *decoding = &pass->terms[term].decoding;
    *decoding = room_for(coding, &pass->terms[term], load);
    decoding->rate = on_device;
    pass->decoding_bytes =
        max_i64(pass->decoding_bytes,
                decoding_scratch_bytes(coding, decoding->chunks, decoding->stored_bytes));
    pass->cores_decode_too |=
        resources->codecs == CODECS_BY_COST && on_cores >= CORES_LEAST_SHARE * on_device;
}

// How many slots fit the budgets, as far as more of them matter.
static int useful_slots(const Planner *planner, const Pass *pass) {
    bool is_forced = planner->resources->codecs == CODECS_ON_DEVICE;
    return pass_useful_slots(planner, pass, is_forced ? 1 : AMPLE_SLOTS);
}

void pass_choose_decoding(const Planner *planner, Pass *pass) {
    bool is_candidate[MAX_TERMS], has_any = false;
    for (int term = 0; term < pass->term_count; term++) {
        is_candidate[term] = leaf_may_use_device(planner, pass, term);
        has_any |= is_candidate[term];
    }
    int slots = has_any ? useful_slots(planner, pass) : 0;
    if (slots == 0)
        return;
    LeafLoad loads[MAX_TERMS] = {0};
    for (int sample = 0; sample < DECODING_SAMPLES; sample++)
        loads_raise(planner, pass, sample, is_candidate, loads);
    for (int term = 0; term < pass->term_count; term++)
        if (loads[term].chunks > 0)
            leaf_choose_decoding(planner, pass, term, &loads[term]);
    if (useful_slots(planner, pass) < slots)
        pass_clear_decoding(pass);
    pass->defies_choice |=
        planner->resources->codecs == CODECS_ON_DEVICE && pass->decoding_bytes == 0;
}

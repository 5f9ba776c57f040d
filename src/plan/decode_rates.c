#include "src/plan/decode_rates.h"

#include "src/plan/tuning.h"

#include <math.h>

static const DecodeRates DECODE_RATES[STREAM_KINDS] = {
    [STREAM_PLAIN] = {PLAIN_DECODE_RATES},      [STREAM_GZIP] = {GZIP_DECODE_RATES},
    [STREAM_LZ4] = {LZ4_DECODE_RATES},          [STREAM_BITSHUFFLE_LZ4] = {BITSHUFFLE_DECODE_RATES},
    [STREAM_GZIP_MEMBER] = {GZIP_DECODE_RATES}, [STREAM_BLOSC_LZ4] = {LZ4_DECODE_RATES},
    [STREAM_BLOSC_ZLIB] = {GZIP_DECODE_RATES},
};

const DecodeRates *decode_rates(const ChunkCoding *coding) {
    return &DECODE_RATES[coding->stream];
}

bool leaf_may_use_device(const Planner *planner, const Pass *pass, int term) {
    const Resources *resources = planner->resources;
    if (!resources->on_device || resources->codecs == CODECS_ON_CORES)
        return false;
    const DatasetInfo *dataset = term_dataset(planner, pass, term);
    if (!dataset || !dataset->coding || !coding_can_decode(dataset->coding))
        return false;
    double bytes = node_bytes(&planner->graph->nodes[pass->terms[term].node]) / resources->ranks;
    double rate = decode_rates(dataset->coding)->core * resources->threads;
    return resources->codecs == CODECS_ON_DEVICE || bytes / rate >= DEVICE_DECODE_LEAST_SECONDS;
}

double pass_decoding_batch_bytes(const Planner *planner, const Pass *pass) {
    double most = 0;
    for (int term = 0; term < pass->term_count; term++) {
        if (!leaf_may_use_device(planner, pass, term))
            continue;
        const ChunkCoding *coding = term_dataset(planner, pass, term)->coding;
        const DecodeRates *rates = decode_rates(coding);
        double chunks = rates->device / rates->stream / DECODING_SLOTS;
        most = fmax(most, fmax(LEAST_BATCH_BYTES, chunks * (double)coding_chunk_bytes(coding)));
    }
    return fmin(most, MOST_BATCH_BYTES);
}

#include "src/execute/size_guard.h"

#include "io/codec/recode.h"
#include "src/plan/tuning.h"

#include <math.h>

// The estimated excess that an output may have. The documented limit of 6% leaves the rest to the
// error of the estimate.
static const double MOST_EXCESS = 0.05;

// Samples lie evenly along the device's bytes, so that each chunk is drawn in proportion to its
// size. The gap between two is this share of what has been made, which is therefore the most that
// a change in the data can cost before it is noticed.
static const double SAMPLE_GAP = 0.03;

// At first that would be nearly every chunk. So this share of the expected size counts as made from
// the start. Together the two give the SIZE_SAMPLES that the planner expects.
static const double ASSUMED_SHARE = 0.25;

// Sizes or worths that differ by this factor are taken to come from different kinds of data.
static const double CHANGE_FACTOR = 1.2;

enum { MILLION = 1000000 };

typedef struct {
    const SizeGuard *guard;
    Bytes stream;
    int64_t draws; // How often this chunk was drawn.
    SizeSamples *samples;
    Staging *staging;
    void *workspace;
} SampleTask;

static void give_workspace_back(const SampleTask *task) {
    const Encoding *encoding = &task->guard->encoding;
    staging_give(task->staging, task->workspace,
                 encoder_workspace_bytes(encoding, 1) + encoder_library_bytes(encoding));
}

static bool run_sample(const void *context, int64_t unused, Error *error) {
    (void)unused;
    const SampleTask *task = context;
    const SizeGuard *guard = task->guard;
    int64_t bytes =
        recoded_size(&guard->encoding, task->stream, task->workspace, guard->file, error);
    give_workspace_back(task);
    task->samples->worth_sum += bytes * MILLION / (int64_t)task->stream.size * task->draws;
    return bytes > 0;
}

static bool start_sample(SampleTask *task, Pool *pool, TaskGroup *group, Error *error) {
    const Encoding *encoding = &task->guard->encoding;
    task->workspace = staging_take_for_coder(task->staging, encoder_workspace_bytes(encoding, 1),
                                             encoder_library_bytes(encoding), error);
    if (!task->workspace)
        return false;
    if (pool_submit(pool, group, run_sample, task, sizeof *task, 1, error))
        return true;
    give_workspace_back(task);
    return false;
}

static bool differ_much(double a, double b) {
    return fmax(a, b) > CHANGE_FACTOR * fmin(a, b);
}

// Small chunks vary more, and cost less, so several of them stand for one sample.
static int64_t count_draws(SizeGuard *guard, const EncodedBatch *block) {
    double bytes = (double)block->bytes, density = bytes / (double)block->count;
    guard->seen_bytes += bytes;
    double made = fmax(guard->seen_bytes, ASSUMED_SHARE * density * (double)guard->rank_chunks);
    guard->sample_due += bytes / (SAMPLE_GAP * made);
    if (guard->worth == 0 || differ_much(density, guard->sampled_density))
        guard->sample_due = fmax(1, guard->sample_due);
    double samples = floor(guard->sample_due);
    guard->sample_due -= samples;
    if (samples > 0)
        guard->sampled_density = density;
    return (int64_t)(samples * ceil(LEAST_SIZE_SAMPLE_BYTES / (double)guard->encoding.chunk_bytes));
}

bool size_guard_sample(SizeGuard *guard, const EncodedBatch *block, SizeSamples *samples,
                       const Workers *workers, TaskGroup *group, Error *error) {
    samples->count = count_draws(guard, block);
    samples->worth_sum = 0;
    // The draws begin at another place in each block, so as not to see just one side of a volume.
    static const double GOLDEN_TURN = 0.6180339887;
    guard->first_draw = fmod(guard->first_draw + (samples->count > 0 ? GOLDEN_TURN : 0), 1);
    SampleTask task = {.guard = guard, .samples = samples, .staging = workers->staging};
    int64_t offset = 0, drawn = 0;
    for (int64_t i = 0; drawn < samples->count; i++, drawn += task.draws) {
        task.stream =
            (Bytes){(const uint8_t *)block->data + offset, (size_t)block->chunks[i].bytes};
        offset += block->chunks[i].bytes;
        double passed = (double)offset / (double)block->bytes * (double)samples->count;
        task.draws =
            (i == block->count - 1 ? samples->count : (int64_t)(passed + guard->first_draw)) -
            drawn;
        if (task.draws > 0 && !start_sample(&task, workers->pool, group, error))
            return false;
    }
    return true;
}

// If the data has turned much worse for the device, it may have done so just after the last sample.
// The blocks that were kept on trust since then are charged as if it had.
static void revise_worth(SizeGuard *guard, double worth) {
    if (worth < guard->worth && differ_much(worth, guard->worth)) {
        double missed = guard->trusted_bytes * (guard->worth - worth);
        guard->excess_bytes += missed;
        guard->core_bytes -= missed;
    }
    guard->worth = worth;
    guard->trusted_bytes = 0;
}

bool size_guard_accepts(SizeGuard *guard, const EncodedBatch *block, const SizeSamples *samples) {
    if (samples->count > 0)
        revise_worth(guard, (double)samples->worth_sum / MILLION / (double)samples->count);
    double bytes = (double)block->bytes, excess = bytes * (1 - guard->worth);
    guard->core_bytes += bytes * guard->worth;
    if (excess > MOST_EXCESS * bytes * guard->worth &&
        guard->excess_bytes + excess > MOST_EXCESS * guard->core_bytes)
        return false;
    guard->excess_bytes += excess;
    guard->trusted_bytes += samples->count == 0 ? bytes : 0;
    return true;
}

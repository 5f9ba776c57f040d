#include "src/execute/size_guard.h"

#include "io/codec/recode.h"
#include "src/plan/tuning.h"

#include <math.h>

// The estimated excess that an output may have. The documented limit of 6% leaves the rest to the
// error of the estimate.
static const double MOST_EXCESS = 0.05;

// How much of that may come from blocks on which the device does poorly. Keeping those saves little
// time for the room that it takes. But empty blocks, whose few bytes hardly count, should be kept.
static const double MOST_POOR_EXCESS = 0.01;

// Samples lie evenly along the device's bytes, so that each chunk is drawn in proportion to its
// size. The gap between two is this share of what has been made, which is therefore the most that
// a change in the data can cost before it is noticed.
static const double SAMPLE_GAP = 0.03;

// At first that would be nearly every chunk. So this share of the expected size counts as made from
// the start. Together the two give the SIZE_SAMPLES that the planner expects.
static const double ASSUMED_SHARE = 0.25;

// Sizes or worths that differ by this factor are taken to come from different kinds of data.
static const double CHANGE_FACTOR = 1.2;

// The draws begin at another place in each block, so that they do not all see one side of a volume.
// An irrational shift spreads those places evenly.
static const double DRAW_SHIFT = 0.6180339887;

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

// While blocks go to the cores, each shows its worth at no cost, and so needs no sample. Small
// chunks vary more than large ones and cost less, so several draws of them stand for one sample.
static int64_t count_draws(SizeGuard *guard, const EncodedBatch *block) {
    double bytes = (double)block->bytes, density = bytes / (double)block->count;
    bool is_new_kind = guard->worth == 0 || differ_much(density, guard->sampled_density);
    guard->seen_bytes += bytes;
    if (guard->is_refusing && !is_new_kind)
        return 0;
    double made = fmax(guard->seen_bytes, ASSUMED_SHARE * density * (double)guard->rank_chunks);
    guard->sample_due = fmax(is_new_kind, guard->sample_due + bytes / (SAMPLE_GAP * made));
    double samples = floor(guard->sample_due);
    if (samples == 0)
        return 0;
    guard->sample_due -= samples;
    guard->sampled_density = density;
    guard->first_draw = fmod(guard->first_draw + DRAW_SHIFT, 1);
    return (int64_t)(samples * ceil(LEAST_SIZE_SAMPLE_BYTES / (double)guard->encoding.chunk_bytes));
}

bool size_guard_sample(SizeGuard *guard, const EncodedBatch *block, SizeSamples *samples,
                       const Workers *workers, TaskGroup *group, Error *error) {
    samples->block = ++guard->seen_blocks;
    samples->draws = count_draws(guard, block);
    samples->worth_sum = 0;
    SampleTask task = {.guard = guard, .samples = samples, .staging = workers->staging};
    const uint8_t *data = (const uint8_t *)block->data;
    for (int64_t i = 0, end = 0, drawn = 0; drawn < samples->draws; i++, drawn += task.draws) {
        task.stream = (Bytes){data + end, (size_t)block->chunks[i].bytes};
        end += block->chunks[i].bytes;
        double passed = (double)end / (double)block->bytes * (double)samples->draws;
        task.draws = min_i64(samples->draws, (int64_t)(passed + guard->first_draw)) - drawn;
        if (task.draws > 0 && !start_sample(&task, workers->pool, group, error))
            return false;
    }
    return true;
}

// Measurements may come back out of order, and only the latest block's says what lies ahead. If the
// data has turned much worse for the device, it may have done so just after the one before. The
// blocks that were kept on trust since then are charged as if it had.
static void revise_worth(SizeGuard *guard, int64_t block, double worth) {
    if (block < guard->worth_block)
        return;
    if (worth < guard->worth && differ_much(worth, guard->worth)) {
        double missed = guard->trusted_bytes * (guard->worth - worth);
        guard->excess_bytes += missed;
        guard->poor_excess_bytes += missed;
        guard->core_bytes -= missed;
    }
    guard->worth = worth;
    guard->worth_block = block;
    guard->trusted_bytes = 0;
}

// Enters a block in the account, and returns whether it may be kept.
static bool afford(SizeGuard *guard, double bytes, double worth) {
    double excess = bytes * (1 - worth), poor_excess = worth * CHANGE_FACTOR < 1 ? excess : 0;
    guard->core_bytes += bytes * worth;
    bool is_good = excess <= MOST_EXCESS * bytes * worth;
    if (!is_good && guard->excess_bytes + excess > MOST_EXCESS * guard->core_bytes)
        return false;
    if (poor_excess > 0 &&
        guard->poor_excess_bytes + poor_excess > MOST_POOR_EXCESS * guard->core_bytes)
        return false;
    guard->excess_bytes += excess;
    guard->poor_excess_bytes += poor_excess;
    return true;
}

bool size_guard_accepts(SizeGuard *guard, const EncodedBatch *block, const SizeSamples *samples) {
    double worth = guard->worth;
    if (samples->draws > 0) {
        worth = (double)samples->worth_sum / MILLION / (double)samples->draws;
        revise_worth(guard, samples->block, worth);
    }
    guard->is_refusing = !afford(guard, (double)block->bytes, worth);
    if (!guard->is_refusing && samples->draws == 0)
        guard->trusted_bytes += (double)block->bytes;
    return !guard->is_refusing;
}

void size_guard_learn(SizeGuard *guard, const EncodedBatch *block, const SizeSamples *samples,
                      int64_t core_bytes) {
    revise_worth(guard, samples->block, (double)core_bytes / (double)block->bytes);
}

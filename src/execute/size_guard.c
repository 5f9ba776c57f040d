#include "src/execute/size_guard.h"

#include "io/codec/recode.h"
#include "src/plan/tuning.h"

#include <math.h>

// The estimated excess that an output may have. The documented limit of 6% leaves the rest to the
// error of the estimate.
static const double MOST_EXCESS = 0.05;

// How much of that may come from poor chunks, which are those below this worth. Keeping those saves
// little time for the room that it takes. But empty chunks, whose few bytes hardly count, should be
// kept.
static const double MOST_POOR_EXCESS = 0.01, POOR_WORTH = 0.67;

// Poor chunks may be strewn among good ones of the same size, and a few draws would then often miss
// them. So once they have had a block refused, all blocks of that density are suspect, and go to
// the cores. That ends when the cores have found this share of the output in a row to be good.
// A short run may be good by chance, and each wrong clearing lets some poor chunks through. So the
// run has a least length, and must be longer each time.
static const double CLEARING_SHARE = 0.1, LEAST_CLEARING_CHUNKS = 64, CLEARING_GROWTH = 4;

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

enum { MOST_DRAWS_A_SAMPLE = 32, MILLION = 1000000 };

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
    int64_t worth = bytes * MILLION / (int64_t)task->stream.size;
    task->samples->worth_sum += worth * task->draws;
    if ((double)worth < POOR_WORTH * MILLION)
        task->samples->poor_waste_sum += (MILLION - worth) * task->draws;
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

static double density_of(const EncodedBatch *block) {
    return (double)block->bytes / (double)block->count;
}

static bool is_suspect(const SizeGuard *guard, const EncodedBatch *block) {
    return !differ_much(density_of(block), guard->suspect_density);
}

// See ASSUMED_SHARE. The expected size is that of an output that is all like this block.
static double made_bytes(const SizeGuard *guard, const EncodedBatch *block) {
    return fmax(guard->seen_bytes, ASSUMED_SHARE * density_of(block) * (double)guard->rank_chunks);
}

// Small chunks vary more than large ones and cost less, so several draws of them stand for one
// sample.
static int64_t count_draws(SizeGuard *guard, const EncodedBatch *block) {
    double bytes = (double)block->bytes, density = density_of(block);
    guard->seen_bytes += bytes;
    if (block->bytes == 0 || is_suspect(guard, block))
        return 0;
    bool is_new_kind = guard->estimated_block == 0 || differ_much(density, guard->sampled_density);
    guard->sample_due =
        fmax(is_new_kind, guard->sample_due + bytes / (SAMPLE_GAP * made_bytes(guard, block)));
    double samples = floor(guard->sample_due);
    if (samples == 0)
        return 0;
    guard->sample_due -= samples;
    guard->sampled_density = density;
    guard->first_draw = fmod(guard->first_draw + DRAW_SHIFT, 1);
    double draws = ceil(LEAST_SIZE_SAMPLE_BYTES / (double)guard->encoding.chunk_bytes);
    return (int64_t)(samples * fmin(draws, MOST_DRAWS_A_SAMPLE));
}

bool size_guard_sample(SizeGuard *guard, const EncodedBatch *block, SizeSamples *samples,
                       const Workers *workers, TaskGroup *group, Error *error) {
    samples->block = ++guard->seen_blocks;
    samples->draws = count_draws(guard, block);
    samples->worth_sum = 0;
    samples->poor_waste_sum = 0;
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

// Samples may come back out of order, and only the latest block's say what lies ahead. If the data
// has turned much worse for the device, it may have done so just after the sample before. The
// blocks that were kept on trust since then are charged as if it had.
static void revise_estimate(SizeGuard *guard, int64_t block, SizeEstimate estimate) {
    if (block < guard->estimated_block)
        return;
    double before = guard->estimate.worth;
    if (estimate.worth < before && differ_much(estimate.worth, before)) {
        double missed = guard->trusted_bytes * (before - estimate.worth);
        guard->excess_bytes += missed;
        guard->poor_excess_bytes += missed;
        guard->core_bytes -= missed;
    }
    guard->estimate = estimate;
    guard->estimated_block = block;
    guard->trusted_bytes = 0;
}

static bool is_within_limit(double worth) {
    return worth * (1 + MOST_EXCESS) >= 1;
}

// Enters a block in the account, unless that would overdraw it.
static bool afford(SizeGuard *guard, double bytes, SizeEstimate estimate) {
    double core = guard->core_bytes + bytes * estimate.worth;
    double excess = guard->excess_bytes + bytes * (1 - estimate.worth);
    double poor_excess = guard->poor_excess_bytes + bytes * estimate.poor_waste;
    if ((!is_within_limit(estimate.worth) && excess > MOST_EXCESS * core) ||
        (estimate.poor_waste > 0 && poor_excess > MOST_POOR_EXCESS * core))
        return false;
    guard->core_bytes = core;
    guard->excess_bytes = excess;
    guard->poor_excess_bytes = poor_excess;
    return true;
}

bool size_guard_accepts(SizeGuard *guard, const EncodedBatch *block, const SizeSamples *samples) {
    double bytes = (double)block->bytes, whole = (double)samples->draws * MILLION;
    if (block->bytes == 0) // All its chunks were omitted, as the cores would omit them.
        return true;
    if (is_suspect(guard, block)) // It is kept only if it is too small to matter.
        return afford(guard, bytes, (SizeEstimate){.worth = 0, .poor_waste = 1});
    SizeEstimate estimate = guard->estimate;
    if (samples->draws > 0) {
        estimate = (SizeEstimate){(double)samples->worth_sum / whole,
                                  (double)samples->poor_waste_sum / whole};
        revise_estimate(guard, samples->block, estimate);
    }
    if (afford(guard, bytes, estimate)) {
        guard->trusted_bytes += samples->draws == 0 ? bytes : 0;
        return true;
    }
    if (samples->poor_waste_sum > 0) {
        guard->suspect_density = density_of(block);
        guard->cleared_bytes = 0;
    }
    return false;
}

void size_guard_learn(SizeGuard *guard, const EncodedBatch *block, int64_t core_bytes) {
    double bytes = (double)block->bytes;
    guard->core_bytes += (double)core_bytes;
    if (!is_suspect(guard, block))
        return;
    bool is_clear = is_within_limit((double)core_bytes / bytes);
    guard->cleared_bytes = is_clear ? guard->cleared_bytes + bytes : 0;
    double needed =
        fmax(CLEARING_SHARE * made_bytes(guard, block), LEAST_CLEARING_CHUNKS * density_of(block));
    if (guard->cleared_bytes < needed * pow(CLEARING_GROWTH, guard->clearings))
        return;
    guard->clearings++;
    guard->suspect_density = guard->sampled_density = 0; // The next block is sampled.
}

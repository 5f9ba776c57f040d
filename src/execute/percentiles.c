#include "src/execute/percentiles.h"

#include "core/memory.h"
#include "kernels/maths.h"

#include <stdlib.h>
#include <string.h>

enum {
    HISTOGRAM_BINS = SOUGHT_VOXELS * DIGIT_VALUES,
    HISTOGRAM_BYTES = HISTOGRAM_BINS * sizeof(int64_t),
    // A task counts into a histogram of its own. With this many voxels, that costs little.
    TASK_VOXELS = 1 << 20,
    // A note begins with the progress. Within a sweep, the histogram and its boxes follow.
    NOTE_BOXES_AT = sizeof(PercentileProgress) + HISTOGRAM_BYTES
};

static int sweeps_needed(DType type) {
    return (int)divide_up(8 * (int64_t)dtype_size(type), DIGIT_BITS);
}

SHARED_INLINE uint64_t sign_bit(DType type) {
    return UINT64_C(1) << (8 * dtype_size(type) - 1);
}

// Flipping the sign bit puts negative values first. The other bits of a negative float grow as its
// value falls, so they are flipped too.
SHARED_INLINE uint64_t key_of(DType type, uint64_t bits) {
    uint64_t sign = sign_bit(type);
    if (dtype_is_float(type) && (bits & sign))
        return bits ^ (sign | (sign - 1));
    return dtype_is_signed(type) ? bits ^ sign : bits;
}

// The reverse of key_of().
static uint64_t bits_of(DType type, uint64_t key) {
    uint64_t sign = sign_bit(type);
    if (dtype_is_float(type) && !(key & sign))
        return key ^ (sign | (sign - 1));
    return dtype_is_signed(type) ? key ^ sign : key;
}

static double value_of(DType type, uint64_t key) {
    return decode_f64(type, bits_of(type, key));
}

// Sought voxels with the same prefix share the bins of the first of them. Returns SOUGHT_VOXELS if
// none has this prefix.
SHARED_INLINE int first_with_prefix(const PercentileProgress *progress, uint64_t prefix) {
    int sought = 0;
    while (sought < SOUGHT_VOXELS && progress->prefix[sought] != prefix)
        sought++;
    return sought;
}

bool percentile_search_open(PercentileSearch *search, DType type, const double percent[2],
                            Pool *pool, Error *error) {
    *search = (PercentileSearch){.type = type,
                                 .percent = {percent[0], percent[1]},
                                 .pool = pool,
                                 .histogram = memory_new(HISTOGRAM_BINS, sizeof(int64_t), error)};
    return search->histogram != NULL;
}

void percentile_search_close(PercentileSearch *search) {
    free(search->histogram);
    free(search->loaded_note);
    message_free(&search->counted_boxes);
}

// The voxels' own bits are counted, which is quicker than their keys. Keys that share their leading
// bits belong to voxels that do too, so only the counts need be put in the order of the keys.
static DigitQuery sweep_query(const PercentileSearch *search) {
    const PercentileProgress *progress = &search->progress;
    int digits_left = sweeps_needed(search->type) - (int)progress->sweeps_done;
    DigitQuery query = {.shift = DIGIT_BITS * (digits_left - 1), .prefix_count = 1};
    if (progress->sweeps_done == 0)
        return query;
    int below = DIGIT_BITS * digits_left;
    query.prefix_count = 0;
    for (int sought = 0; sought < SOUGHT_VOXELS; sought++)
        if (first_with_prefix(progress, progress->prefix[sought]) == sought)
            query.prefix[query.prefix_count++] =
                bits_of(search->type, progress->prefix[sought] << below) >> below;
    for (int unused = query.prefix_count; unused < MOST_PREFIXES; unused++)
        query.prefix[unused] = query.prefix[0];
    return query;
}

void percentile_search_add(const PercentileSearch *search, const uint32_t *counts) {
    DigitQuery query = sweep_query(search);
    for (int bin = 0; bin < query.prefix_count * DIGIT_VALUES; bin++) {
        if (counts[bin] == 0)
            continue;
        uint64_t bits = (query.prefix[bin / DIGIT_VALUES] << DIGIT_BITS | bin % DIGIT_VALUES)
                        << query.shift;
        uint64_t leading = key_of(search->type, bits) >> query.shift;
        int64_t sought = first_with_prefix(&search->progress, leading >> DIGIT_BITS);
        // The first digit holds all of a float's exponent, and so tells whether it is finite.
        if (bits_are_finite(search->type, bits))
            __atomic_fetch_add(&search->histogram[sought * DIGIT_VALUES + leading % DIGIT_VALUES],
                               counts[bin], __ATOMIC_RELAXED);
    }
}

// The search's progress does not change while tasks are in flight.
typedef struct {
    const PercentileSearch *search;
    View block;
    const uint32_t *counts; // In place of the block, if the device has counted that.
} CountingTask;

static bool run_counting_task(const void *context, int64_t index, Error *error) {
    const CountingTask *task = context;
    DigitQuery query = sweep_query(task->search);
    uint32_t *counts = memory_new((size_t)digit_counts_bytes(query.prefix_count), 1, error);
    if (!counts)
        return false;
    int size = dtype_size(task->block.type);
    int64_t voxels = min_i64(TASK_VOXELS, box_voxels(&task->block.box) - index * TASK_VOXELS);
    digits_count(&query, task->block.data + index * TASK_VOXELS * size, voxels, size, counts);
    percentile_search_add(task->search, counts);
    free(counts);
    return true;
}

bool percentile_search_count(const PercentileSearch *search, const View *block, TaskGroup *group,
                             Error *error) {
    CountingTask task = {.search = search, .block = *block};
    return pool_submit(search->pool, group, run_counting_task, &task, sizeof task,
                       divide_up(box_voxels(&block->box), TASK_VOXELS), error);
}

static bool run_adding_task(const void *context, int64_t index, Error *error) {
    (void)index, (void)error;
    const CountingTask *task = context;
    percentile_search_add(task->search, task->counts);
    return true;
}

static bool start_adding(void *search, const uint32_t *counts, TaskGroup *group, Error *error) {
    CountingTask task = {.search = search, .counts = counts};
    return pool_submit(task.search->pool, group, run_adding_task, &task, sizeof task, 1, error);
}

// Where the lower (0) or upper (1) percentile lies in the sorted data, by NumPy's linear method.
static double sorted_position(const PercentileSearch *search, int end) {
    return (double)(search->progress.finite_voxels - 1) * (search->percent[end] / 100);
}

// Only the first sweep tells how many voxels are finite, and hence which of them are sought.
static void place_sought_voxels(PercentileSearch *search) {
    PercentileProgress *progress = &search->progress;
    for (int digit = 0; digit < DIGIT_VALUES; digit++)
        progress->finite_voxels += search->histogram[digit];
    for (int sought = 0; sought < SOUGHT_VOXELS; sought++) {
        int64_t below = (int64_t)sorted_position(search, sought / 2);
        progress->place[sought] = min_i64(below + sought % 2, progress->finite_voxels - 1);
    }
}

static void extend_prefixes(PercentileProgress *progress, const int64_t *histogram) {
    const PercentileProgress before = *progress;
    for (int sought = 0; sought < SOUGHT_VOXELS; sought++) {
        const int64_t *counts =
            histogram + (int64_t)first_with_prefix(&before, before.prefix[sought]) * DIGIT_VALUES;
        uint64_t digit = 0;
        while (digit < DIGIT_VALUES - 1 && progress->place[sought] >= counts[digit])
            progress->place[sought] -= counts[digit++];
        progress->prefix[sought] = before.prefix[sought] << DIGIT_BITS | digit;
    }
    progress->sweeps_done++;
}

static void forget_counts(PercentileSearch *search) {
    memset(search->histogram, 0, HISTOGRAM_BYTES);
    search->counted_boxes.size = 0;
}

void percentile_search_narrow(PercentileSearch *search) {
    PercentileProgress *progress = &search->progress;
    if (progress->sweeps_done == 0)
        place_sought_voxels(search);
    if (progress->finite_voxels == 0)
        progress->sweeps_done = sweeps_needed(search->type);
    else
        extend_prefixes(progress, search->histogram);
    forget_counts(search);
}

bool percentile_search_is_done(const PercentileSearch *search) {
    return search->progress.sweeps_done >= sweeps_needed(search->type);
}

void percentile_search_values(const PercentileSearch *search, double values[2]) {
    const PercentileProgress *progress = &search->progress;
    values[0] = values[1] = 0;
    for (size_t end = 0; progress->finite_voxels > 0 && end < 2; end++) {
        double position = sorted_position(search, (int)end);
        double below = value_of(search->type, progress->prefix[2 * end]);
        double above = value_of(search->type, progress->prefix[2 * end + 1]);
        values[end] = below == above ? below : lerp_f64(below, above, position - floor(position));
    }
}

static void pack_note(PercentileSearch *search, Message *note) {
    Message *boxes = &search->counted_boxes;
    boxes->size = boxes_coalesce((void *)boxes->data, boxes->size / sizeof(Box)) * sizeof(Box);
    message_add(note, &search->progress, sizeof search->progress);
    if (boxes->size == 0)
        return;
    message_add(note, search->histogram, HISTOGRAM_BYTES);
    message_add(note, boxes->data, boxes->size);
}

// Every rank skips the boxes that were counted, but only rank 0 takes over their counts.
static void unpack_note(PercentileSearch *search, size_t size) {
    const char *note = search->loaded_note;
    memcpy(&search->progress, note, sizeof search->progress);
    if (size <= NOTE_BOXES_AT)
        return;
    search->resumed = (Resumed){.boxes = (const void *)(note + NOTE_BOXES_AT),
                                .count = (int64_t)((size - NOTE_BOXES_AT) / sizeof(Box))};
    if (search->ranks->rank != 0)
        return;
    memcpy(search->histogram, note + sizeof search->progress, HISTOGRAM_BYTES);
    message_add(&search->counted_boxes, search->resumed.boxes, size - NOTE_BOXES_AT);
}

bool percentile_search_resume(PercentileSearch *search, const Ranks *ranks, OutputWriter *output,
                              int note_number, Error *error) {
    search->ranks = ranks;
    search->output = output;
    search->note_number = note_number;
    size_t size = 0;
    if (!output_writer_note_size(output, note_number, &size, error))
        return false;
    search->loaded_note = memory_new(size + sizeof search->progress, 1, error);
    bool found = false;
    if (!ranks_agree(ranks, search->loaded_note != NULL, error) ||
        !output_writer_load_note(output, note_number, search->loaded_note, size, &found, error))
        return false;
    if (found)
        unpack_note(search, size);
    return true;
}

static bool start_counting(void *search, const View *block, TaskGroup *group, Error *error) {
    return percentile_search_count(search, block, group, error);
}

static bool record_counted_box(void *context, const Box *box, const Losses *losses, Error *error) {
    (void)losses, (void)error; // If adding fails, the next save reports it.
    PercentileSearch *search = context;
    message_add(&search->counted_boxes, box, sizeof *box);
    return true;
}

// Moves all ranks' counts and boxes to rank 0, which stores them.
static bool save_counts(void *context, Error *error) {
    PercentileSearch *search = context;
    const Ranks *ranks = search->ranks;
    if (!message_gather(&search->counted_boxes, ranks, error))
        return false;
    ranks_check(ranks,
                MPI_Reduce(ranks->rank == 0 ? MPI_IN_PLACE : search->histogram,
                           ranks->rank == 0 ? search->histogram : NULL, HISTOGRAM_BINS, MPI_INT64_T,
                           MPI_SUM, 0, ranks->comm),
                "summing histograms");
    Message note = {0};
    if (ranks->rank == 0)
        pack_note(search, &note);
    else
        forget_counts(search);
    bool ok =
        message_agree(&note, ranks, error) &&
        output_writer_save_note(search->output, search->note_number, note.data, note.size, error);
    message_free(&note);
    return ok;
}

BlockConsumer percentile_search_consumer(PercentileSearch *search) {
    return (BlockConsumer){.context = search,
                           .phase = PHASE_KERNEL,
                           .start = start_counting,
                           .start_counted = start_adding,
                           .query = sweep_query(search),
                           .record = record_counted_box,
                           .save = save_counts};
}

bool percentile_search_end_sweep(PercentileSearch *search, Error *error) {
    ranks_combine(search->ranks, search->histogram, HISTOGRAM_BINS, MPI_SUM, "summing histograms");
    percentile_search_narrow(search);
    search->resumed = (Resumed){0};
    return output_writer_save_note(search->output, search->note_number, &search->progress,
                                   sizeof search->progress, error);
}

#include "io/formats/mrc/statistics.h"

#include "io/file/file.h"
#include "io/file/transfer.h"
#include "kernels/maths.h"

#include <fcntl.h>
#include <math.h>
#include <stdlib.h>

// The voxels are cut into spans, each of which is one task. A task reads its span in pieces that
// stay in the core's cache, and adds each piece up in several lanes, which compilers vectorise.
// Changing any of these numbers may change the last bits of a header.
enum { PIECE_VOXELS = 1 << 14, LEAST_SPAN_VOXELS = 1 << 20, MOST_SPANS = 1 << 13, LANES = 16 };

// `spread` is the sum of the squared distances from the mean.
typedef struct {
    double count, min, max, mean, spread;
} Moments;

typedef struct {
    const ArrayFile *file;
    int descriptor;
    int64_t voxels, span_voxels;
    int64_t first_span; // Of this rank.
    Moments *of_span;
} SpanTask;

// Chan, Golub and LeVeque's update, which loses nothing where the mean dwarfs the deviation.
static Moments moments_merge(const Moments *a, const Moments *b) {
    if (a->count == 0)
        return *b;
    double count = a->count + b->count, gap = b->mean - a->mean;
    return (Moments){.count = count,
                     .min = fmin(a->min, b->min),
                     .max = fmax(a->max, b->max),
                     .mean = a->mean + gap * (b->count / count),
                     .spread = a->spread + b->spread + gap * gap * (a->count * b->count / count)};
}

// Distances are measured from the first value. `values` is filled up to whole lanes with copies of
// that, which add nothing.
static Moments moments_of(float *values, int count) {
    float min[LANES], max[LANES];
    double sum[LANES] = {0}, squares[LANES] = {0}, first = values[0];
    for (int i = count; i % LANES != 0; i++)
        values[i] = values[0];
    for (int lane = 0; lane < LANES; lane++)
        min[lane] = max[lane] = values[0];
    for (int i = 0; i < count; i += LANES)
        for (int lane = 0; lane < LANES; lane++) {
            float value = values[i + lane];
            double distance = (double)value - first;
            min[lane] = value < min[lane] ? value : min[lane];
            max[lane] = value > max[lane] ? value : max[lane];
            sum[lane] += distance;
            squares[lane] += distance * distance;
        }
    for (int lane = 1; lane < LANES; lane++) {
        min[0] = fminf(min[0], min[lane]);
        max[0] = fmaxf(max[0], max[lane]);
        sum[0] += sum[lane];
        squares[0] += squares[lane];
    }
    return (Moments){count, min[0], max[0], first + sum[0] / count,
                     fmax(0, squares[0] - sum[0] * sum[0] / count)};
}

static inline void widen_as(DType type, const char *stored, int count, float *values) {
    for (int i = 0; i < count; i++)
        values[i] = load_f32(type, stored + (ptrdiff_t)i * dtype_size(type));
}

// float32 holds every value of MRC's narrower types. Each gets a loop of its own, for speed.
static void widen(DType type, const char *stored, int count, float *values) {
    switch (type) {
    case DTYPE_I8: widen_as(DTYPE_I8, stored, count, values); break;
    case DTYPE_I16: widen_as(DTYPE_I16, stored, count, values); break;
    case DTYPE_U16: widen_as(DTYPE_U16, stored, count, values); break;
    default: widen_as(DTYPE_F16, stored, count, values); break;
    }
}

static bool measure_span(const void *context, int64_t index, Error *error) {
    const SpanTask *task = context;
    DType type = task->file->array.type;
    int64_t span = task->first_span + index, size = dtype_size(type);
    int64_t end = min_i64((span + 1) * task->span_voxels, task->voxels);
    float values[PIECE_VOXELS] = {0};
    uint16_t narrow[PIECE_VOXELS];
    for (int64_t at = span * task->span_voxels; at < end; at += PIECE_VOXELS) {
        int count = (int)min_i64(PIECE_VOXELS, end - at);
        if (!transfer_read(task->descriptor, type == DTYPE_F32 ? (void *)values : narrow,
                           count * size, MRC_HEADER_BYTES + at * size, task->file->path.text,
                           error))
            return false;
        if (type != DTYPE_F32)
            widen(type, (const char *)narrow, count, values);
        Moments piece = moments_of(values, count);
        task->of_span[span] = moments_merge(&task->of_span[span], &piece);
    }
    return true;
}

// Ranks take runs of spans in order, as they took the blocks, so each mostly reads its own cache.
static bool measure_share(SpanTask *task, int64_t spans, Error *error) {
    const ArrayFile *file = task->file;
    const Ranks *ranks = file->ranks;
    task->first_span = spans * ranks->rank / ranks->size;
    int64_t count = spans * (ranks->rank + 1) / ranks->size - task->first_span;
    if (count == 0)
        return true;
    TaskGroup group = {0};
    task->descriptor = file_open(file->path.text, O_RDONLY, error);
    bool ok = task->descriptor >= 0 && pool_submit(file->workers->pool, &group, measure_span, task,
                                                   sizeof *task, count, error);
    ok = pool_wait(file->workers->pool, &group, error) && ok;
    return file_close(task->descriptor, ok, file->path.text, error);
}

bool mrc_statistics_find(const ArrayFile *file, MrcStatistics *statistics, Error *error) {
    SpanTask task = {.file = file, .voxels = extent_voxels(file->array.shape.length)};
    task.span_voxels = round_up(divide_up(task.voxels, MOST_SPANS), LEAST_SPAN_VOXELS);
    int64_t spans = divide_up(task.voxels, task.span_voxels);
    task.of_span = memory_new((size_t)spans, sizeof *task.of_span, error);
    bool ok = ranks_agree(file->ranks, task.of_span && measure_share(&task, spans, error), error);
    if (ok) {
        // Each span's bits are zero on all ranks but one.
        ranks_combine(file->ranks, (void *)task.of_span,
                      (int)((size_t)spans * sizeof(Moments) / sizeof(int64_t)), MPI_BOR,
                      "gathering an MRC file's statistics");
        Moments all = {0};
        for (int64_t span = 0; span < spans; span++)
            all = moments_merge(&all, &task.of_span[span]);
        *statistics = (MrcStatistics){all.min, all.max, all.mean, sqrt(all.spread / all.count)};
    }
    free(task.of_span);
    return ok;
}

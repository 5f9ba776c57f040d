// Storage is read in cells: chunks, or pages where it is contiguous. A plane that crosses too many
// is sampled from an even selection of them, and so looks coarser along that axis.
#include "src/report/slice.h"

#include "core/memory.h"
#include "kernels/maths.h"

#include <stdlib.h>
#include <string.h>

enum {
    PAGE_BYTES = 4096,
    MOST_TOUCHED_BYTES = 256 << 20, // Of all the cells that one slice makes the reader fetch.
    BUFFER_BYTES = 4 << 20          // Of the patches that are read at once.
};

// The voxel that each pixel shows along one axis. A run is the pixels that lie in one cell.
typedef struct {
    int64_t length, cell;
    int pixels, runs;
    int64_t index[SLICE_MOST_PIXELS];
    int run_start[SLICE_MOST_PIXELS + 1];
} SliceAxis;

static int64_t part_centre(int64_t part, int64_t parts, int64_t length) {
    return (int64_t)(((double)part + 0.5) * (double)length / (double)parts);
}

// Spreads the pixels evenly along the axis. If they would then touch more than `most_cells` cells,
// each moves to the nearest voxel of one of that many evenly spread cells.
static void place_along_axis(SliceAxis *samples, int most_cells) {
    bool thins = most_cells < min_i64(samples->pixels, divide_up(samples->length, samples->cell));
    samples->runs = 0;
    for (int i = 0; i < samples->pixels; i++) {
        int64_t index = part_centre(i, samples->pixels, samples->length);
        if (thins) {
            int64_t centre =
                part_centre(i * most_cells / samples->pixels, most_cells, samples->length);
            int64_t first = centre / samples->cell * samples->cell;
            index = min_i64(max_i64(index, first), first + samples->cell - 1);
        }
        samples->index[i] = index;
        if (i == 0 || index / samples->cell != samples->index[i - 1] / samples->cell)
            samples->run_start[samples->runs++] = i;
    }
    samples->run_start[samples->runs] = samples->pixels;
}

// Thins the axis that touches more cells by a tenth, until the slice touches few enough.
static void place_samples(SliceAxis samples[2], const Slice *slice, const DatasetInfo *info) {
    int64_t cell[AXES];
    Box whole = shape_box(&info->shape);
    memcpy(cell, info->chunk, sizeof cell);
    if (extent_voxels(cell) == 1)
        box_slab_tile(&whole, PAGE_BYTES / dtype_size(info->type), cell);
    int64_t cell_bytes = max_i64(extent_voxels(cell) * dtype_size(info->type), PAGE_BYTES);
    for (int i = 0; i < 2; i++) {
        int axis = slice->axis[i];
        samples[i] = (SliceAxis){
            .length = whole.count[axis], .cell = cell[axis], .pixels = slice->pixels[i]};
        place_along_axis(&samples[i], samples[i].pixels);
    }
    while ((int64_t)samples[0].runs * samples[1].runs >
           max_i64(1, MOST_TOUCHED_BYTES / cell_bytes)) {
        SliceAxis *denser = &samples[samples[1].runs > samples[0].runs];
        place_along_axis(denser, denser->runs * 9 / 10);
    }
}

// A patch is the pixels of one run down and one across, and patches are numbered in C order.
typedef struct {
    const Slice *slice;
    const DatasetInfo *info;
    SliceAxis samples[2];
    char *buffer;
    int64_t buffer_bytes;
} Sampling;

static const int *patch_run(const Sampling *sampling, int patch, int side) {
    int across = sampling->samples[1].runs;
    return &sampling->samples[side].run_start[side == 0 ? patch / across : patch % across];
}

static View patch_view(const Sampling *sampling, int patch, int64_t offset) {
    Box box;
    for (int axis = 0; axis < AXES; axis++) {
        box.start[axis] = sampling->info->shape.length[axis] / 2;
        box.count[axis] = 1;
    }
    for (int side = 0; side < 2; side++) {
        const int *run = patch_run(sampling, patch, side);
        const int64_t *index = sampling->samples[side].index;
        box.start[sampling->slice->axis[side]] = index[run[0]];
        box.count[sampling->slice->axis[side]] = index[run[1] - 1] - index[run[0]] + 1;
    }
    return view_dense(sampling->buffer ? sampling->buffer + offset : NULL, sampling->info->type,
                      &box);
}

static int64_t patch_bytes(const Sampling *sampling, int patch) {
    View view = patch_view(sampling, patch, 0);
    return box_voxels(&view.box) * dtype_size(view.type);
}

static void patch_paint(const Sampling *sampling, int patch, int64_t offset) {
    const Slice *slice = sampling->slice;
    View view = patch_view(sampling, patch, offset);
    Box at = view.box;
    const int *rows = patch_run(sampling, patch, 0), *columns = patch_run(sampling, patch, 1);
    for (int row = rows[0]; row < rows[1]; row++)
        for (int column = columns[0]; column < columns[1]; column++) {
            at.start[slice->axis[0]] = sampling->samples[0].index[row];
            at.start[slice->axis[1]] = sampling->samples[1].index[column];
            slice->values[row * slice->pixels[1] + column] =
                load_f64(view.type, view_at(&view, at.start));
        }
}

// Reads as many patches from `*next` on as the buffer holds, all at once.
static bool patches_read(const Sampling *sampling, int *next, Reader *reader,
                         const Workers *workers, Error *error) {
    TaskGroup group = {0};
    int first = *next, count = sampling->samples[0].runs * sampling->samples[1].runs;
    bool started = true;
    for (int64_t used = 0;
         started && *next < count && used + patch_bytes(sampling, *next) <= sampling->buffer_bytes;
         used += patch_bytes(sampling, (*next)++)) {
        View view = patch_view(sampling, *next, used);
        started = reader_start(reader, &view, workers, &group, error);
    }
    if (!pool_wait(workers->pool, &group, error) || !started)
        return false;
    for (int64_t used = 0; first < *next; used += patch_bytes(sampling, first++))
        patch_paint(sampling, first, used);
    return true;
}

bool slice_read(const Slice *slice, Reader *reader, const Workers *workers, Error *error) {
    Sampling sampling = {.slice = slice, .info = reader_info(reader), .buffer_bytes = BUFFER_BYTES};
    place_samples(sampling.samples, slice, sampling.info);
    int count = sampling.samples[0].runs * sampling.samples[1].runs;
    for (int patch = 0; patch < count; patch++)
        sampling.buffer_bytes = max_i64(sampling.buffer_bytes, patch_bytes(&sampling, patch));
    sampling.buffer = memory_new((size_t)sampling.buffer_bytes, 1, error);
    bool read = sampling.buffer != NULL;
    for (int next = 0; read && next < count;)
        read = patches_read(&sampling, &next, reader, workers, error);
    free(sampling.buffer);
    return read;
}

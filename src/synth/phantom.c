#include "src/synth/phantom.h"

#include "kernels/maths.h"

#include <stddef.h>

enum { Z = LAST_AXIS - 2, Y, X, SEGMENT_VOXELS = 1024 };

// Levels are shares of full scale, and with the noise they stay between 0 and 1.
static const float BACKGROUND = 0.07F, NOISE = 0.05F;
static const double DETECTOR_COUNTS = 4095;

// Places are z, y, x, from -1 to 1 across the volume.
typedef struct {
    double centre[3], radius[3];
    float level, slope; // The level rises by `slope` for each unit of x.
    double shear;       // The centre's x moves by this for each unit of y.
    bool is_box;        // Else an ellipsoid.
} Solid;

// Later solids cover earlier ones.
static const Solid SOLIDS[] = {
    // The shell, thicker on one side, and its filling.
    {{0, 0, 0}, {0.90, 0.90, 0.76}, 0.86F, 0.08F, -0.10, false},
    {{0.01, 0.015, 0.01}, {0.84, 0.84, 0.71}, 0.34F, -0.12F, -0.10, false},
    // Hollows and lumps.
    {{0.05, 0.50, -0.20}, {0.34, 0.17, 0.26}, 0.12F, 0, 0.50, false},
    {{-0.55, -0.08, 0.05}, {0.16, 0.36, 0.30}, 0.14F, 0, 0, false},
    {{0.52, 0.12, -0.08}, {0.20, 0.26, 0.26}, 0.60F, 0.30F, 0, false},
    {{0.55, 0.08, -0.05}, {0.08, 0.14, 0.12}, 0.20F, 0, 0, false},
    // The letter.
    {{0, -0.15, -0.28}, {0.30, 0.40, 0.07}, 0.92F, 0, 0, true},
    {{0, -0.48, -0.04}, {0.30, 0.07, 0.30}, 0.92F, 0, 0, true},
    {{-0.05, -0.15, -0.10}, {0.20, 0.07, 0.22}, 0.92F, 0, 0, true},
    // The beads.
    {{0.00, -0.46, 0.47}, {0.030, 0.030, 0.030}, 0.90F, 0, 0, false},
    {{0.00, -0.33, 0.52}, {0.045, 0.045, 0.045}, 0.84F, 0, 0, false},
    {{0.01, -0.17, 0.53}, {0.060, 0.060, 0.060}, 0.78F, 0, 0, false},
    {{0.02, 0.02, 0.50}, {0.080, 0.080, 0.080}, 0.72F, 0, 0, false},
    {{0.03, 0.23, 0.41}, {0.100, 0.100, 0.100}, 0.66F, 0, 0, false},
    {{0.04, 0.46, 0.25}, {0.125, 0.125, 0.125}, 0.60F, 0, 0, false}};

// The part of a row that is painted at once. `first` is its index in the row of `length` voxels.
typedef struct {
    double z, y;
    int64_t length, first;
    int count;
    float level[SEGMENT_VOXELS];
} RowSegment;

static double place_of(int64_t index, int64_t length) {
    return (2 * (double)index + 1) / (double)length - 1;
}

// How far a solid reaches along the row from its middle. Negative where the row misses it.
static double half_width(const Solid *solid, const RowSegment *segment) {
    double z = (segment->z - solid->centre[0]) / solid->radius[0];
    double y = (segment->y - solid->centre[1]) / solid->radius[1];
    if (solid->is_box)
        return fabs(z) < 1 && fabs(y) < 1 ? solid->radius[2] : -1;
    double left = 1 - z * z - y * y;
    return left > 0 ? solid->radius[2] * sqrt(left) : -1;
}

// The index of the first voxel at or past `x`, within the segment.
static int segment_index(const RowSegment *segment, double x) {
    int64_t index = (int64_t)ceil(((x + 1) * (double)segment->length - 1) / 2) - segment->first;
    return (int)max_i64(0, min_i64(index, segment->count));
}

static void paint_solid(const Solid *solid, RowSegment *segment) {
    double reach = half_width(solid, segment);
    if (reach < 0)
        return;
    double middle = solid->centre[2] + solid->shear * (segment->y - solid->centre[1]);
    float base =
        solid->level + solid->slope * (float)(place_of(segment->first, segment->length) - middle);
    float step = solid->slope * 2 / (float)segment->length;
    for (int i = segment_index(segment, middle - reach),
             end = segment_index(segment, middle + reach);
         i < end; i++)
        segment->level[i] = base + step * (float)i;
}

static uint64_t scramble(uint64_t bits) {
    bits = (bits ^ (bits >> 32)) * UINT64_C(0xd6e8feb86659fd93);
    bits = (bits ^ (bits >> 32)) * UINT64_C(0xd6e8feb86659fd93);
    return bits ^ (bits >> 32);
}

// The two halves of a hash add up to triangular noise. 32 bits keep the loop in vector registers.
static void add_noise(RowSegment *segment, uint64_t number) {
    uint64_t seed = scramble(number + 1);
    for (int i = 0; i < segment->count; i++) {
        uint32_t bits = (uint32_t)seed + (uint32_t)i * 0x9e3779b9U;
        bits = (bits ^ (bits >> 16) ^ (uint32_t)(seed >> 32)) * 0x7feb352dU;
        bits = (bits ^ (bits >> 15)) * 0x846ca68bU;
        bits ^= bits >> 16;
        segment->level[i] += (float)((int)(bits >> 16) - (int)(bits & 0xffff)) * (NOISE / 0x10000);
    }
}

// Inlined for each size, where the compiler vectorises it.
SHARED_INLINE void store_whole(char *restrict to, const float *level, int count, float scale,
                               int size) {
    for (int i = 0; i < count; i++)
        bits_store(to + (ptrdiff_t)i * size, size, (uint32_t)(int32_t)(level[i] * scale));
}

static void store(char *restrict to, DType type, const float *level, int count) {
    float scale = dtype_size(type) == 1 ? (float)dtype_max(type) : (float)DETECTOR_COUNTS;
    if (type == DTYPE_F32)
        for (int i = 0; i < count; i++)
            ((float *)to)[i] = level[i] * scale;
    else if (type == DTYPE_F64)
        for (int i = 0; i < count; i++)
            ((double *)to)[i] = level[i] * scale;
    else if (type == DTYPE_F16)
        for (int i = 0; i < count; i++)
            ((uint16_t *)to)[i] = encode_half_f64(level[i] * scale);
    else if (dtype_size(type) == 1)
        store_whole(to, level, count, scale, 1);
    else if (dtype_size(type) == 2)
        store_whole(to, level, count, scale, 2);
    else
        store_whole(to, level, count, scale, dtype_size(type));
}

// Segments start at multiples of SEGMENT_VOXELS whatever the view, so that no value depends on it.
static void paint_row(const Shape *shape, const View *view, int64_t z, int64_t y) {
    RowSegment segment;
    segment.z = place_of(z, shape->length[Z]);
    segment.y = place_of(y, shape->length[Y]);
    segment.length = shape->length[X];
    int64_t at[AXES] = {[Z] = z, [Y] = y, [X] = view->box.start[X]};
    for (int64_t end = at[X] + view->box.count[X]; at[X] < end;
         at[X] = segment.first + segment.count) {
        int skipped = (int)(at[X] % SEGMENT_VOXELS);
        segment.first = at[X] - skipped;
        segment.count = (int)min_i64(SEGMENT_VOXELS, end - segment.first);
        for (int i = 0; i < segment.count; i++)
            segment.level[i] = BACKGROUND;
        for (int i = 0; i < COUNT_OF(SOLIDS); i++)
            paint_solid(&SOLIDS[i], &segment);
        add_noise(&segment,
                  (uint64_t)((z * shape->length[Y] + y) * segment.length + segment.first));
        store(view_at(view, at), view->type, segment.level + skipped, segment.count - skipped);
    }
}

void phantom_paint(const Shape *shape, const View *view) {
    const Box *box = &view->box;
    for (int64_t z = box->start[Z]; z < box->start[Z] + box->count[Z]; z++)
        for (int64_t y = box->start[Y]; y < box->start[Y] + box->count[Y]; y++)
            paint_row(shape, view, z, y);
}

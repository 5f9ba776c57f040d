#include "src/steps/position_table.h"

#include "kernels/maths.h"
#include "src/steps/chunk_layers.h"
#include "src/steps/primitives/resample.h"

#include <stdlib.h>

// A table has a tile for about every TILE_VOXELS positions, within these limits.
enum { FEWEST_TILES = 1024, MOST_TILES = 32768, TILE_VOXELS = 128 };

// The positions are scanned in pieces of this size, or up to the larger one for whole chunks.
enum { PIECE_VOXELS = 1 << 18, MOST_PIECE_VOXELS = 1 << 22 };

// Computed positions may differ on a GPU, in the last places of functions such as `sin`. Their
// ranges are widened by this many voxels.
#define COMPUTED_DOUBT 0.25

typedef struct {
    const Lowering *lowering;
    const Stage *stage;
    PositionTable *table;
    int rows;
    double doubt;
    // A voxel reads the source only if each of its positions is within these.
    double lowest[MAX_RESAMPLED_AXES], highest[MAX_RESAMPLED_AXES];
    void *room[MAX_RESAMPLED_AXES]; // For the largest piece.
    View piece[MAX_RESAMPLED_AXES]; // Under the kernel's indices.
} PositionScan;

Box position_table_tiles(const PositionTable *table, const Box *kernel) {
    Box tiles;
    for (int axis = 0; axis < AXES; axis++) {
        Interval indices = box_interval(kernel, axis);
        int64_t tile = table->tile[axis];
        box_set_interval(&tiles, axis, (Interval){indices.first / tile, indices.last / tile});
    }
    return tiles;
}

TermRanges *position_table_at(const PositionTable *table, const int64_t tile[AXES]) {
    int64_t number = 0;
    for (int axis = 0; axis < AXES; axis++)
        number = number * table->tiles[axis] + tile[axis];
    return &table->ranges[number];
}

// The kernel's indices, without those along which the positions only repeat.
static Box box_of_positions(const Stage *stage, const Shape *shape) {
    const Map *map = &stage->input[INPUT_POSITIONS].map;
    Box box = {.count = {1, 1, 1, 1, 1, 1}};
    for (int axis = 0; axis < AXES; axis++)
        if (map->step[axis] != 0)
            box.count[map->axis[axis]] = shape->length[map->axis[axis]];
    return box;
}

// Tiles grow towards cubes, by powers of two as blocks tend to.
static void table_choose_tiles(PositionTable *table, const Box *box) {
    int64_t most = max_i64(FEWEST_TILES, min_i64(box_voxels(box) / TILE_VOXELS, MOST_TILES));
    for (int axis = 0; axis < AXES; axis++) {
        table->tiles[axis] = box->count[axis];
        table->tile[axis] = box->count[axis] > 1 ? 1 : MAX_VOXELS;
    }
    while (extent_voxels(table->tiles) > most) {
        int shortest = LAST_AXIS;
        for (int axis = LAST_AXIS; axis >= 0; axis--)
            if (table->tiles[axis] > 1 &&
                (table->tiles[shortest] == 1 || table->tile[axis] < table->tile[shortest]))
                shortest = axis;
        table->tile[shortest] *= 2;
        table->tiles[shortest] = divide_up(box->count[shortest], table->tile[shortest]);
    }
}

// Finds which values of the operand can lead into the source, from any voxel of the result.
static void scan_set_limits(PositionScan *scan, const Shape *shape) {
    const Resample *resample = &scan->stage->recipe.resample;
    Box whole = shape_box(shape);
    double slack = (double)(position_slack(resample->mode, resample->order) + 1) / POSITION_ONE;
    for (int row = 0; row < scan->rows; row++) {
        Interval affine = resample_positions(resample, row, &whole);
        double low = -slack - scan->doubt - (double)affine.last / POSITION_ONE;
        double high = (double)(resample->length[row] - 1) + slack + scan->doubt -
                      (double)affine.first / POSITION_ONE;
        scan->lowest[row] = fmax(resample->is_shift ? -high : low, -POSITION_LIMIT);
        scan->highest[row] = fmin(resample->is_shift ? -low : high, POSITION_LIMIT);
    }
}

// Widens `least` and `most` by a run of voxels along the last axis. It is inlined for each count
// of rows and for the commonest type, since it is nearly all of a scan's work.
SHARED_INLINE void scan_run(int rows, DType type, const PositionScan *scan,
                            const int64_t first[AXES], int64_t count, double *least, double *most) {
    const char *at[MAX_RESAMPLED_AXES] = {0};
    for (int row = 0; row < rows; row++)
        at[row] = view_at(&scan->piece[row], first);
    int64_t stride = scan->piece[0].stride[LAST_AXIS];
    for (int64_t i = 0; i < count; i++) {
        double value[MAX_RESAMPLED_AXES] = {0};
        bool reads = true;
#pragma GCC unroll 3
        for (int row = 0; row < rows; row++) {
            value[row] = load_f64(type, at[row] + i * stride);
            reads &= value[row] >= scan->lowest[row] && value[row] <= scan->highest[row];
        }
        if (!reads)
            continue;
#pragma GCC unroll 3
        for (int row = 0; row < rows; row++) {
            least[row] = value[row] < least[row] ? value[row] : least[row];
            most[row] = value[row] > most[row] ? value[row] : most[row];
        }
    }
}

// Adds a box of the piece, which lies within one tile, to that tile's ranges.
static void scan_box(const PositionScan *scan, const Box *box, TermRanges *ranges) {
    double least[] = {INFINITY, INFINITY, INFINITY}, most[] = {-INFINITY, -INFINITY, -INFINITY};
    DType type = scan->piece[0].type;
    int64_t count = box->count[LAST_AXIS], index[AXES];
    memcpy(index, box->start, sizeof index);
    do
        if (type == DTYPE_F32 && scan->rows == 3)
            scan_run(3, DTYPE_F32, scan, index, count, least, most);
        else if (scan->rows == 2)
            scan_run(2, type, scan, index, count, least, most);
        else
            scan_run(scan->rows, type, scan, index, count, least, most);
    while (index_advance_beside(index, box, LAST_AXIS));
    bool is_shift = scan->stage->recipe.resample.is_shift;
    for (int row = 0; row < scan->rows && least[row] <= most[row]; row++) {
        double ends[] = {fmax(least[row] - scan->doubt, -POSITION_LIMIT),
                         fmin(most[row] + scan->doubt, POSITION_LIMIT)};
        for (int i = 0; i < 2; i++)
            ranges->along[row] =
                interval_with(ranges->along[row], position_warp_term(is_shift, ends[i]));
    }
}

static bool scan_load(PositionScan *scan, const Box *piece, Error *error) {
    const Prober *prober = scan->lowering->prober;
    const Graph *graph = scan->lowering->graph;
    for (int row = 0; row < scan->rows; row++) {
        const Link *link = &scan->stage->input[INPUT_POSITIONS + row];
        DType type = graph->nodes[link->node].type;
        Box box = map_box(&link->map, piece);
        View held = view_dense(scan->room[row], type, &box);
        if (!prober->evaluate(prober->context, graph, link->node, &held, error))
            return false;
        scan->piece[row] = map_view(&link->map, &held, piece);
    }
    return true;
}

static bool scan_piece(PositionScan *scan, const Box *piece, Error *error) {
    const PositionTable *table = scan->table;
    if (!scan_load(scan, piece, error))
        return false;
    Box tiles = position_table_tiles(table, piece), around = box_round_out(piece, table->tile);
    int64_t tile[AXES];
    memcpy(tile, tiles.start, sizeof tile);
    for (int64_t number = 0; number < box_voxels(&tiles); number++) {
        Box whole = box_tile(&around, table->tile, number), box = box_intersect(&whole, piece);
        scan_box(scan, &box, position_table_at(table, tile));
        index_advance_beside(tile, &tiles, AXES);
    }
    return true;
}

// A piece is made of whole chunks where it can be, so that none is decoded again and again.
static bool scan_choose_piece(const PositionScan *scan, const Box *box, int64_t piece[AXES],
                              Error *error) {
    const Graph *graph = scan->lowering->graph;
    const Link *link = &scan->stage->input[INPUT_POSITIONS];
    int *users = memory_new((size_t)graph->node_count, sizeof *users, error);
    if (!users)
        return false;
    Box chosen = {0};
    for (int axis = 0; axis < AXES; axis++)
        chosen.count[axis] = min_i64(link_layers(graph, users, link, axis).depth, box->count[axis]);
    free(users);
    for (int axis = LAST_AXIS; axis >= 0; axis--)
        chosen.count[axis] = min_i64(
            box->count[axis], chosen.count[axis] * divide_up(PIECE_VOXELS, box_voxels(&chosen)));
    // The voxels that a stride skips are held too.
    for (Box held = map_box(&link->map, &chosen); box_voxels(&held) > MOST_PIECE_VOXELS;
         held = map_box(&link->map, &chosen))
        chosen = box_half(&chosen, 0);
    memcpy(piece, chosen.count, sizeof chosen.count);
    return true;
}

static bool scan_all(PositionScan *scan, const Box *box, Error *error) {
    Box largest = {0};
    bool ok = scan_choose_piece(scan, box, largest.count, error);
    const Link *link = &scan->stage->input[INPUT_POSITIONS];
    Box held = map_box(&link->map, &largest);
    size_t size = (size_t)dtype_size(scan->lowering->graph->nodes[link->node].type);
    Arena arena = {0};
    for (int row = 0; ok && row < scan->rows; row++) {
        scan->room[row] = arena_new(&arena, (size_t)box_voxels(&held), size, error);
        ok = scan->room[row] != NULL;
    }
    for (int64_t number = 0; ok && number < box_tile_count(box, largest.count); number++) {
        Box piece = box_tile(box, largest.count, number);
        ok = scan_piece(scan, &piece, error);
    }
    arena_free(&arena);
    return ok;
}

// Without blocks nothing need be known of the positions, so one tile lets them lead anywhere.
static const PositionTable *table_of_any_positions(Lowering *lowering, const Value *step,
                                                   PositionTable *table, Error *error) {
    Interval any = {position_warp_term(false, -POSITION_LIMIT),
                    position_warp_term(false, POSITION_LIMIT)};
    table_choose_tiles(table, &(Box){.count = {1, 1, 1, 1, 1, 1}});
    if (!(table->ranges = lowering_reserve(lowering, step, 1, sizeof *table->ranges, error)))
        return NULL;
    *table->ranges = (TermRanges){{any, any, any}};
    return table;
}

const PositionTable *position_table_make(Lowering *lowering, const Value *step, const Stage *stage,
                                         const Shape *shape, Error *error) {
    PositionTable *table = lowering_reserve(lowering, step, 1, sizeof *table, error);
    if (!table)
        return NULL;
    if (lowering->prober->wants_whole_nodes)
        return table_of_any_positions(lowering, step, table, error);
    Box box = box_of_positions(stage, shape);
    table_choose_tiles(table, &box);
    int64_t count = extent_voxels(table->tiles);
    table->ranges = lowering_reserve(lowering, step, count, sizeof *table->ranges, error);
    for (int64_t i = 0; table->ranges && i < count; i++)
        table->ranges[i] = term_ranges_none();

    const Node *node = &lowering->graph->nodes[stage->input[INPUT_POSITIONS].node];
    PositionScan scan = {lowering, stage, table, stage->recipe.resample.axis_count,
                         .doubt = node->kind == NODE_STAGE ? COMPUTED_DOUBT : 0};
    scan_set_limits(&scan, shape);
    if (table->ranges && (scan_all(&scan, &box, error) || value_locate(step, error)))
        return table;
    return NULL;
}

#include "src/plan/slab.h"

#include <stdlib.h>

// A `done` box that touches one of this rank's partly finished blocks.
typedef struct {
    int64_t block;
    const Box *done;
} Overlap;

// Part of the current block, which none of its overlaps before `overlap` touches.
typedef struct {
    Box box;
    size_t overlap;
} Piece;

struct Slab {
    const Pass *pass;
    int64_t next, end; // Blocks.
    int64_t blocks_resumed;
    int64_t *left_before; // Unfinished voxels before each block and the end, or NULL for all.
    Overlap *overlaps;    // By block.
    size_t overlap_count, overlap_capacity;
    size_t overlap_end; // Of the current block's.
    Piece *pieces;
    size_t piece_count, piece_capacity;
};

// The blocks that a box touches, as a box of places in the grid of blocks.
static Box grid_box(const Pass *pass, const Box *box) {
    Box inside = box_intersect(box, &pass->whole);
    if (box_voxels(&inside) == 0)
        return (Box){0};
    Box grid = box_round_out(&inside, pass->block);
    for (int axis = 0; axis < AXES; axis++) {
        grid.start[axis] /= pass->block[axis];
        grid.count[axis] /= pass->block[axis];
    }
    return grid;
}

static int64_t grid_block(const Pass *pass, const Box *grid, int64_t number) {
    int64_t block = 0, stride = 1;
    for (int axis = LAST_AXIS; axis >= 0; axis--) {
        block += (grid->start[axis] + number % grid->count[axis]) * stride;
        number /= grid->count[axis];
        stride *= divide_up(pass->whole.count[axis], pass->block[axis]);
    }
    return block;
}

static int64_t voxels_before(const Pass *pass, int64_t block) {
    int64_t rest = box_voxels(&pass->whole);
    if (block == pass->block_count)
        return rest;
    Box box = box_tile(&pass->whole, pass->block, block);
    int64_t before = 0;
    for (int axis = 0; axis < AXES; axis++) {
        rest /= pass->whole.count[axis];
        before += box.start[axis] * rest;
        rest *= box.count[axis];
    }
    return before;
}

static int64_t slab_left_before(const Slab *slab, int64_t block) {
    return slab->left_before ? slab->left_before[block] : voxels_before(slab->pass, block);
}

static int64_t slab_left_in(const Slab *slab, int64_t block) {
    return slab_left_before(slab, block + 1) - slab_left_before(slab, block);
}

static bool slab_count_left(Slab *slab, const Box *done, int64_t done_count, Error *error) {
    const Pass *pass = slab->pass;
    int64_t *left = memory_new((size_t)pass->block_count + 1, sizeof *left, error);
    if (!left)
        return false;
    for (int64_t i = 0; i < done_count; i++) {
        Box grid = grid_box(pass, &done[i]);
        for (int64_t number = 0; number < box_voxels(&grid); number++) {
            int64_t block = grid_block(pass, &grid, number);
            Box box = box_tile(&pass->whole, pass->block, block);
            Box both = box_intersect(&box, &done[i]);
            left[block + 1] -= box_voxels(&both);
        }
    }
    for (int64_t block = 0; block < pass->block_count; block++) {
        Box box = box_tile(&pass->whole, pass->block, block);
        left[block + 1] += left[block] + box_voxels(&box);
        slab->blocks_resumed += left[block + 1] == left[block];
    }
    slab->left_before = left;
    return true;
}

// A block goes to the rank whose equal share of the unfinished voxels holds its middle.
static int64_t slab_first_block(const Slab *slab, int rank, int ranks) {
    int64_t low = 0, high = slab->pass->block_count;
    if (rank == ranks)
        return high;
    double border = (double)slab_left_before(slab, high) * rank / ranks;
    while (low < high) {
        int64_t block = low + (high - low) / 2;
        double middle =
            ((double)slab_left_before(slab, block) + (double)slab_left_before(slab, block + 1)) / 2;
        if (middle < border)
            low = block + 1;
        else
            high = block;
    }
    return low;
}

static int overlap_compare(const void *left, const void *right) {
    const Overlap *a = left, *b = right;
    if (a->block != b->block)
        return a->block < b->block ? -1 : 1;
    return (a->done > b->done) - (a->done < b->done);
}

static bool slab_note_overlaps(Slab *slab, const Box *done, Error *error) {
    Box grid = grid_box(slab->pass, done);
    for (int64_t number = 0; number < box_voxels(&grid); number++) {
        int64_t block = grid_block(slab->pass, &grid, number);
        if (block < slab->next || block >= slab->end || slab_left_in(slab, block) == 0)
            continue;
        Overlap *overlaps = memory_grow(slab->overlaps, slab->overlap_count,
                                        &slab->overlap_capacity, sizeof *overlaps, error);
        if (!overlaps)
            return false;
        slab->overlaps = overlaps;
        overlaps[slab->overlap_count++] = (Overlap){block, done};
    }
    return true;
}

static bool slab_fill(Slab *slab, const Box *done, int64_t done_count, int rank, int ranks,
                      Error *error) {
    if (done_count > 0 && !slab_count_left(slab, done, done_count, error))
        return false;
    slab->next = slab_first_block(slab, rank, ranks);
    slab->end = slab_first_block(slab, rank + 1, ranks);
    for (int64_t i = 0; i < done_count; i++)
        if (!slab_note_overlaps(slab, &done[i], error))
            return false;
    if (slab->overlaps)
        qsort(slab->overlaps, slab->overlap_count, sizeof(Overlap), overlap_compare);
    return true;
}

Slab *slab_deal(const Pass *pass, const Box *done, int64_t done_count, int rank, int ranks,
                Error *error) {
    Slab *slab = memory_new(1, sizeof *slab, error);
    if (!slab)
        return NULL;
    slab->pass = pass;
    if (slab_fill(slab, done, done_count, rank, ranks, error))
        return slab;
    slab_free(slab);
    return NULL;
}

void slab_free(Slab *slab) {
    if (!slab)
        return;
    free(slab->left_before);
    free(slab->overlaps);
    free(slab->pieces);
    free(slab);
}

int64_t slab_blocks_resumed(const Slab *slab) {
    return slab->blocks_resumed;
}

double slab_imbalance(const Pass *pass, int ranks) {
    Slab slab = {.pass = pass};
    int64_t most = 0, before = 0;
    for (int rank = 1; rank <= ranks; rank++) {
        int64_t after = voxels_before(pass, slab_first_block(&slab, rank, ranks));
        most = max_i64(most, after - before);
        before = after;
    }
    return (double)most * ranks / (double)before;
}

static bool slab_push(Slab *slab, const Box *box, size_t overlap, Error *error) {
    if (box_voxels(box) == 0)
        return true;
    Piece *pieces =
        memory_grow(slab->pieces, slab->piece_count, &slab->piece_capacity, sizeof *pieces, error);
    if (!pieces)
        return false;
    slab->pieces = pieces;
    pieces[slab->piece_count++] = (Piece){*box, overlap};
    return true;
}

// Pushes what lies around `hole` in `box`, cutting slow axes first so that runs stay long.
static bool slab_push_around(Slab *slab, Box box, const Box *hole, size_t overlap, Error *error) {
    for (int axis = 0; axis < AXES; axis++) {
        Box before = box, after = box;
        before.count[axis] = hole->start[axis] - box.start[axis];
        after.start[axis] = hole->start[axis] + hole->count[axis];
        after.count[axis] = box.start[axis] + box.count[axis] - after.start[axis];
        if (!slab_push(slab, &after, overlap, error) || !slab_push(slab, &before, overlap, error))
            return false;
        box.start[axis] = hole->start[axis];
        box.count[axis] = hole->count[axis];
    }
    return true;
}

static bool slab_begin_block(Slab *slab, Error *error) {
    int64_t block = slab->next++;
    if (slab_left_in(slab, block) == 0)
        return true;
    size_t first = slab->overlap_end;
    while (slab->overlap_end < slab->overlap_count &&
           slab->overlaps[slab->overlap_end].block == block)
        slab->overlap_end++;
    Box box = box_tile(&slab->pass->whole, slab->pass->block, block);
    return slab_push(slab, &box, first, error);
}

// Gives the newest piece if no `done` box touches it, and else replaces it with what is left.
static bool slab_pop(Slab *slab, Box *box, Error *error) {
    Piece piece = slab->pieces[--slab->piece_count];
    for (size_t i = piece.overlap; i < slab->overlap_end; i++) {
        Box hole = box_intersect(&piece.box, slab->overlaps[i].done);
        if (box_voxels(&hole) > 0)
            return slab_push_around(slab, piece.box, &hole, i + 1, error);
    }
    *box = piece.box;
    return true;
}

bool slab_next(Slab *slab, Box *box, Error *error) {
    *box = (Box){0};
    while (box_voxels(box) == 0 && (slab->piece_count > 0 || slab->next < slab->end))
        if (!(slab->piece_count > 0 ? slab_pop(slab, box, error) : slab_begin_block(slab, error)))
            return false;
    return true;
}

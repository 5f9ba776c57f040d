#include "src/plan/slab.h"

#include "core/box_list.h"
#include "src/plan/block_work.h"
#include "src/plan/workload.h"

#include <math.h>
#include <stdlib.h>

// A piece of the current block, which none of the first `checked` done boxes touches.
typedef struct {
    Box box;
    size_t checked;
} Remainder;

// A pass's blocks as equal runs, in each of which all voxels are taken to be as much work. Unless
// the pass reads a mosaic, there is just one.
enum { MOST_RUNS = 4096 };
typedef struct {
    const Slab *slab;
    int64_t run_blocks;
    double work_a_voxel[MOST_RUNS], work_before[MOST_RUNS];
    int64_t left_before[MOST_RUNS]; // Unfinished voxels.
} WorkProfile;

struct Slab {
    const Pass *pass;
    int64_t next, end; // Blocks. The next is an unfinished one, or the end.
    int64_t blocks_resumed, voxels;
    Box *done; // Once the slab is dealt, only those that touch it.
    size_t done_count;
    Remainder *pieces;
    size_t piece_count, piece_capacity;
};

// The voxels of a box that lie in the blocks before this one.
static int64_t voxels_before(const Pass *pass, const Box *box, int64_t block) {
    int64_t rest = box_voxels(box);
    if (block == pass->block_count)
        return rest;
    Box tile = box_tile(&pass->whole, pass->block, block);
    int64_t before = 0;
    for (int axis = 0; axis < AXES && rest > 0; axis++) {
        int64_t count = box->count[axis], gap = tile.start[axis] - box->start[axis];
        int64_t earlier = min_i64(count, max_i64(0, gap));
        int64_t level = min_i64(count, max_i64(0, gap + tile.count[axis])) - earlier;
        rest /= count;
        before += earlier * rest;
        rest *= level;
    }
    return before;
}

// The unfinished voxels in the blocks before this one. A slab that has been dealt forgets the
// `done` boxes outside it, so only differences between its own blocks are then right.
static int64_t slab_left_before(const Slab *slab, int64_t block) {
    int64_t left = voxels_before(slab->pass, &slab->pass->whole, block);
    for (size_t i = 0; i < slab->done_count; i++)
        left -= voxels_before(slab->pass, &slab->done[i], block);
    return left;
}

// The unfinished work in the blocks before this one.
static double work_before(const WorkProfile *profile, int64_t block) {
    int64_t run = max_i64(0, block - 1) / profile->run_blocks;
    int64_t left = slab_left_before(profile->slab, block) - profile->left_before[run];
    return profile->work_before[run] + profile->work_a_voxel[run] * (double)left;
}

// One block stands for each run. Its place varies, so as not to fall into step with the tiles.
static void profile_take(WorkProfile *profile, const Slab *slab, int ranks) {
    const Pass *pass = slab->pass;
    bool is_even = ranks == 1 || !pass_reads_mosaic(pass);
    *profile =
        (WorkProfile){slab, max_i64(1, divide_up(pass->block_count, is_even ? 1 : MOST_RUNS)),
                      .work_a_voxel[0] = 1};
    for (int64_t run = 0; !is_even && run * profile->run_blocks < pass->block_count; run++) {
        int64_t first = run * profile->run_blocks;
        int64_t blocks = min_i64(profile->run_blocks, pass->block_count - first);
        profile->work_a_voxel[run] =
            block_work_a_voxel(pass, first + sample_place(run, LAST_AXIS, blocks));
        profile->work_before[run] = work_before(profile, first);
        profile->left_before[run] = slab_left_before(slab, first);
    }
}

static double block_middle(const WorkProfile *profile, int64_t block) {
    return (work_before(profile, block) + work_before(profile, block + 1)) / 2;
}

// A block goes to the rank whose equal share of the unfinished work holds its middle.
static int64_t slab_first_block(const WorkProfile *profile, int rank, int ranks) {
    int64_t low = 0, high = profile->slab->pass->block_count;
    if (rank == ranks)
        return high;
    double border = work_before(profile, high) * rank / ranks;
    while (low < high) {
        int64_t block = low + (high - low) / 2;
        if (block_middle(profile, block) < border)
            low = block + 1;
        else
            high = block;
    }
    return low;
}

// The slab's first block from this one on that has work left, or its end.
static int64_t slab_next_unfinished(const Slab *slab, int64_t block) {
    int64_t left = slab_left_before(slab, block), high = slab->end;
    if (block == high || slab_left_before(slab, block + 1) > left)
        return block;
    while (block < high) {
        int64_t middle = block + (high - block) / 2;
        if (slab_left_before(slab, middle + 1) > left)
            high = middle;
        else
            block = middle + 1;
    }
    return block;
}

static void slab_skip_finished(Slab *slab) {
    size_t kept = 0;
    for (const Box *box = slab->done; box < slab->done + slab->done_count; box++)
        if (voxels_before(slab->pass, box, slab->end) > voxels_before(slab->pass, box, slab->next))
            slab->done[kept++] = *box;
    slab->done_count = kept;
    if (kept == 0)
        return;
    slab->blocks_resumed = slab->end - slab->next;
    slab->next = slab_next_unfinished(slab, slab->next);
    for (int64_t i = slab->next; i < slab->end; i = slab_next_unfinished(slab, i + 1))
        slab->blocks_resumed--;
}

Slab *slab_deal(const Pass *pass, const Box *done, int64_t done_count, int rank, int ranks,
                Error *error) {
    Slab *slab = memory_new(1, sizeof *slab, error);
    if (!slab)
        return NULL;
    *slab = (Slab){.pass = pass, .done = memory_new((size_t)done_count + 1, sizeof(Box), error)};
    if (!slab->done) {
        slab_free(slab);
        return NULL;
    }
    for (int64_t i = 0; i < done_count; i++)
        slab->done[slab->done_count++] = box_intersect(&done[i], &pass->whole);
    WorkProfile profile;
    profile_take(&profile, slab, ranks);
    slab->next = slab_first_block(&profile, rank, ranks);
    slab->end = slab_first_block(&profile, rank + 1, ranks);
    slab->voxels = slab_left_before(slab, slab->end) - slab_left_before(slab, slab->next);
    slab_skip_finished(slab);
    return slab;
}

void slab_free(Slab *slab) {
    if (!slab)
        return;
    free(slab->done);
    free(slab->pieces);
    free(slab);
}

int64_t slab_blocks_resumed(const Slab *slab) {
    return slab->blocks_resumed;
}

int64_t slab_voxels(const Slab *slab) {
    return slab->voxels;
}

double slab_imbalance(const Pass *pass, int ranks) {
    Slab slab = {.pass = pass};
    WorkProfile profile;
    profile_take(&profile, &slab, ranks);
    double most = 0, before = 0;
    for (int rank = 1; rank <= ranks; rank++) {
        double after = work_before(&profile, slab_first_block(&profile, rank, ranks));
        most = fmax(most, after - before);
        before = after;
    }
    return most * ranks / before;
}

// Whose slab holds a voxel in a run that starts afresh, by the rule of slab_first_block().
static int rank_of_voxel(const WorkProfile *profile, const int64_t index[AXES], int ranks) {
    const Pass *pass = profile->slab->pass;
    const Box *whole = &pass->whole;
    int64_t block = 0;
    for (int axis = 0; axis < AXES; axis++)
        block = block * divide_up(whole->count[axis], pass->block[axis]) +
                (index[axis] - whole->start[axis]) / pass->block[axis];
    return (int)(block_middle(profile, block) * ranks / work_before(profile, pass->block_count));
}

// Blocks are numbered in C order, so all of a tile's lie between those of its two far corners.
int64_t slab_shared_voxels(const Pass *pass, const int64_t tile[AXES], int ranks) {
    Slab slab = {.pass = pass};
    WorkProfile profile;
    profile_take(&profile, &slab, ranks);
    int64_t voxels = 0, count = ranks > 1 ? box_tile_count(&pass->whole, tile) : 0;
    for (int64_t i = 0; i < count; i++) {
        Box box = box_tile(&pass->whole, tile, i);
        int64_t last[AXES];
        for (int axis = 0; axis < AXES; axis++)
            last[axis] = box.start[axis] + box.count[axis] - 1;
        if (rank_of_voxel(&profile, box.start, ranks) != rank_of_voxel(&profile, last, ranks))
            voxels += box_voxels(&box);
    }
    return voxels;
}

static bool slab_push(Slab *slab, const Box *box, size_t checked, Error *error) {
    if (box_voxels(box) == 0)
        return true;
    Remainder *pieces =
        memory_grow(slab->pieces, slab->piece_count, &slab->piece_capacity, sizeof *pieces, error);
    if (!pieces)
        return false;
    slab->pieces = pieces;
    pieces[slab->piece_count++] = (Remainder){*box, checked};
    return true;
}

static bool slab_push_around(Slab *slab, Box box, const Box *hole, size_t checked, Error *error) {
    Box pieces[2 * AXES];
    box_around(box, hole, pieces);
    for (int i = 0; i < COUNT_OF(pieces); i++)
        if (!slab_push(slab, &pieces[i], checked, error))
            return false;
    return true;
}

static bool slab_begin_block(Slab *slab, Error *error) {
    Box box = box_tile(&slab->pass->whole, slab->pass->block, slab->next);
    slab->next = slab_next_unfinished(slab, slab->next + 1);
    return slab_push(slab, &box, 0, error);
}

// Gives the newest piece if no `done` box touches it, and else replaces it with what is left.
static bool slab_pop(Slab *slab, Box *box, Error *error) {
    Remainder piece = slab->pieces[--slab->piece_count];
    for (size_t i = piece.checked; i < slab->done_count; i++) {
        Box hole = box_intersect(&piece.box, &slab->done[i]);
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

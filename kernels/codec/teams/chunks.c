// Moves voxels between a view and the plain bytes of chunks: the first step of encoding, and the
// last of decoding. Shuffling and swapping bytes happen on the way, at no further cost.
#include "kernels/bits.h"
#include "kernels/codec/teams/chunk_place.h"
#include "kernels/codec/teams/word_moves.h"

// A thread moves a group of 8 voxels at a time, so that it has one whole word of each byte plane.
enum { THREADS = 256, GROUP_VOXELS = 8, TEAM_VOXELS = 8 * GROUP_VOXELS * THREADS };

// Up to GROUP_VOXELS voxels of one chunk.
typedef struct {
    ChunkFinder finder;
    uint8_t *plain;
    uint32_t first, chunk_voxels;
    int count;
} VoxelGroup;

// The bytes of a group, in some order. With constant indices they stay in registers on the card.
typedef struct {
    uint32_t word[2 * GROUP_VOXELS];
} GroupBytes;

typedef enum { SHUFFLE, UNSHUFFLE, SWAP } Reordering;

TEAM_FUNCTION GroupBytes group_reorder(const GroupBytes *bytes, int size, Reordering how) {
    GroupBytes result = {{0}};
    TEAM_UNROLL
    for (int to = 0; to < GROUP_VOXELS * size; to++) {
        int from = how == SHUFFLE     ? to % GROUP_VOXELS * size + to / GROUP_VOXELS
                   : how == UNSHUFFLE ? to % size * GROUP_VOXELS + to / size
                                      : to ^ (size - 1);
        result.word[to / 4] |= (bytes->word[from / 4] >> 8 * (from % 4) & 0xff) << 8 * (to % 4);
    }
    return result;
}

// Loads or stores a group's plain bytes. In a shuffled chunk they lie in one place for each plane.
TEAM_FUNCTION void move_plain(const CodingTask *task, const VoxelGroup *group, int size,
                              GroupBytes *bytes, bool loads) {
    if (!task->coding.is_shuffled) {
        move_bytes(group->plain + group->first * size, bytes->word, group->count * size,
                   GROUP_VOXELS * size, loads);
        return;
    }
    TEAM_UNROLL
    for (int plane = 0; plane < size; plane++)
        move_bytes(group->plain + plane * group->chunk_voxels + group->first,
                   bytes->word + 2 * plane, group->count, GROUP_VOXELS, loads);
}

TEAM_FUNCTION void move_voxel(char *voxel, int size, GroupBytes *bytes, int i, bool loads) {
    uint32_t *word = &bytes->word[i * size / 4];
    int shift = 8 * (i * size % 4);
    if (!loads) {
        bits_store(voxel, size, size == 8 ? (uint64_t)word[1] << 32 | word[0] : word[0] >> shift);
        return;
    }
    uint64_t bits = bits_load(voxel, size);
    word[0] |= (uint32_t)bits << shift;
    if (size == 8)
        word[1] = (uint32_t)(bits >> 32);
}

// Loads or stores those voxels of a group that the view holds. Most groups lie within one row.
TEAM_FUNCTION void move_in_view(const CodingTask *task, const VoxelGroup *group, int size,
                                GroupBytes *bytes, bool loads) {
    VoxelRun run = run_from(task, &group->finder, group->first);
    int64_t stride = task->voxels.stride[LAST_AXIS];
    if (run.length >= GROUP_VOXELS &&
        (!run.at || (stride == size &&
                     move_words((uint8_t *)run.at, bytes->word, GROUP_VOXELS * size, loads))))
        return;
    TEAM_UNROLL
    for (int i = 0; i < GROUP_VOXELS; i++) {
        if (i >= group->count)
            break;
        if (run.length == 0)
            run = run_from(task, &group->finder, group->first + i);
        run.length--;
        if (run.at) {
            move_voxel(run.at, size, bytes, i, loads);
            run.at += stride;
        }
    }
}

TEAM_FUNCTION void gather_group(const CodingTask *task, const VoxelGroup *group, int size) {
    GroupBytes bytes = {{0}};
    move_in_view(task, group, size, &bytes, true);
    if (task->coding.is_shuffled)
        bytes = group_reorder(&bytes, size, SHUFFLE);
    move_plain(task, group, size, &bytes, false);
}

TEAM_FUNCTION void scatter_group(const CodingTask *task, const VoxelGroup *group, int size) {
    GroupBytes bytes = {{0}};
    move_plain(task, group, size, &bytes, true);
    if (task->coding.is_shuffled)
        bytes = group_reorder(&bytes, size, UNSHUFFLE);
    if (task->coding.is_swapped)
        bytes = group_reorder(&bytes, size, SWAP);
    move_in_view(task, group, size, &bytes, false);
}

SHARED_INLINE int64_t teams_per_chunk(const CodingTask *task) {
    return divide_up(extent_voxels(task->coding.chunk), TEAM_VOXELS);
}

static int64_t count_teams(const CodingTask *task) {
    return task->count * teams_per_chunk(task);
}

// `size` and `gathers` are constants at each call, so each gets code of its own.
TEAM_FUNCTION void move_groups(const CodingTask *task, int64_t team, ChunkInView *place, int size,
                               bool gathers) {
    uint32_t teams = (uint32_t)teams_per_chunk(task), chunk = (uint32_t)team / teams;
    uint32_t voxels = (uint32_t)(task->chunk_bytes / size);
    uint32_t start = (uint32_t)team % teams * TEAM_VOXELS;
    uint32_t end = (uint32_t)min_i64(voxels, start + TEAM_VOXELS);
    EACH_THREAD(t, THREADS) {
        if (t < AXES)
            place_axis(task, &task->chunks[chunk], t, place);
    }
    ChunkFinder finder = chunk_finder(place);
    EACH_THREAD(t, THREADS) {
        TEAM_NO_UNROLL
        for (uint32_t first = start + GROUP_VOXELS * t; first < end;
             first += GROUP_VOXELS * THREADS) {
            VoxelGroup group = {finder, task_plain(task, chunk), first, voxels,
                                (int)min_i64(GROUP_VOXELS, end - first)};
            if (gathers)
                gather_group(task, &group, size);
            else
                scatter_group(task, &group, size);
        }
    }
}

TEAM_FUNCTION void move_voxels(const CodingTask *task, int64_t team, ChunkInView *place,
                               bool gathers) {
    switch (dtype_size(task->coding.type)) {
    case 1: move_groups(task, team, place, 1, gathers); break;
    case 2: move_groups(task, team, place, 2, gathers); break;
    case 4: move_groups(task, team, place, 4, gathers); break;
    default: move_groups(task, team, place, 8, gathers);
    }
}

TEAM_FUNCTION void gather_chunks(const CodingTask *task, int64_t team, ChunkInView *place) {
    move_voxels(task, team, place, true);
}

TEAM_FUNCTION void scatter_chunks(const CodingTask *task, int64_t team, ChunkInView *place) {
    move_voxels(task, team, place, false);
}

CROWDED_TEAM_KERNEL(gather_chunks, ChunkInView, THREADS, count_teams, 3);
CROWDED_TEAM_KERNEL(scatter_chunks, ChunkInView, THREADS, count_teams, 3);

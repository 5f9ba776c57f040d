// Moves voxels between a view and the plain bytes of chunks: the first step of encoding, and the
// last of decoding. Shuffling, swapping bytes and taking differences happen on the way.
#include "kernels/bits.h"
#include "kernels/codec/teams/blosc_framing.h"
#include "kernels/codec/teams/chunk_place.h"
#include "kernels/codec/teams/word_moves.h"

// A thread moves a group of 8 voxels at a time, so that it has one whole word of each byte plane.
enum { THREADS = 256, GROUP_VOXELS = 8, TEAM_VOXELS = 8 * GROUP_VOXELS * THREADS };

// Up to GROUP_VOXELS voxels of one chunk.
typedef struct {
    ChunkFinder finder;
    uint32_t first; // In the chunk.
    int count;
    // The run of voxels that are shuffled together with these: where its plain bytes start, and how
    // long it is. Without a shuffle the run is the chunk, and its length counts as 0.
    uint8_t *plain;
    uint32_t first_in_run, run_voxels;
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
TEAM_FUNCTION void move_plain(const VoxelGroup *group, int size, GroupBytes *bytes, bool loads) {
    if (group->run_voxels == 0) {
        move_bytes(group->plain + group->first * size, bytes->word, group->count * size,
                   GROUP_VOXELS * size, loads);
        return;
    }
    TEAM_UNROLL
    for (int plane = 0; plane < size; plane++)
        move_bytes(group->plain + plane * group->run_voxels + group->first_in_run,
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

TEAM_FUNCTION uint64_t group_voxel(const GroupBytes *bytes, int size, int i) {
    const uint32_t *word = &bytes->word[i * size / 4];
    return size == 8 ? (uint64_t)word[1] << 32 | word[0] : word[0] >> 8 * (i * size % 4);
}

// Takes from each voxel the one before it in its row. Bits above the voxel's own do not matter.
TEAM_FUNCTION GroupBytes group_differences(const CodingTask *task, const VoxelGroup *group,
                                           int size, const GroupBytes *bytes) {
    uint32_t row = (uint32_t)task->coding.chunk[LAST_AXIS], column = group->first % row;
    const char *before = column > 0 ? run_from(task, &group->finder, group->first - 1).at : NULL;
    uint64_t previous = before ? bits_load(before, size) : 0;
    GroupBytes result = {{0}};
    TEAM_UNROLL
    for (int i = 0; i < GROUP_VOXELS; i++) {
        uint64_t voxel = group_voxel(bytes, size, i);
        uint64_t difference = (voxel - previous) & UINT64_MAX >> (64 - 8 * size);
        result.word[i * size / 4] |= (uint32_t)difference << 8 * (i * size % 4);
        if (size == 8)
            result.word[2 * i + 1] = (uint32_t)(difference >> 32);
        column = column + 1 == row ? 0 : column + 1;
        previous = column > 0 ? voxel : 0;
    }
    return result;
}

typedef enum { GATHER, GATHER_DIFFERENCES, SCATTER } Direction;

// Returns whether any bit of the group is set.
TEAM_FUNCTION bool gather_group(const CodingTask *task, const VoxelGroup *group, int size,
                                Direction direction) {
    GroupBytes bytes = {{0}};
    move_in_view(task, group, size, &bytes, true);
    uint32_t bits = 0;
    TEAM_UNROLL
    for (int i = 0; i < 2 * size; i++)
        bits |= bytes.word[i];
    if (direction == GATHER_DIFFERENCES)
        bytes = group_differences(task, group, size, &bytes);
    if (group->run_voxels > 0)
        bytes = group_reorder(&bytes, size, SHUFFLE);
    move_plain(group, size, &bytes, false);
    return bits != 0;
}

TEAM_FUNCTION void scatter_group(const CodingTask *task, const VoxelGroup *group, int size) {
    GroupBytes bytes = {{0}};
    move_plain(group, size, &bytes, true);
    if (group->run_voxels > 0)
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

// How many bytes of a chunk are shuffled together, or 0 if none are.
TEAM_FUNCTION uint32_t shuffled_bytes(const CodingTask *task, uint32_t chunk, Direction direction) {
    bool is_blosc = stream_is_blosc(task->coding.stream);
    if (is_blosc && direction == SCATTER) {
        BloscBuffer buffer = blosc_open(task, chunk);
        return buffer.stream_count > 0 && buffer.is_shuffled ? buffer.block_bytes : 0;
    }
    return !task->coding.is_shuffled ? 0
           : is_blosc                ? (uint32_t)BLOSC_BLOCK_BYTES
                                     : (uint32_t)task->chunk_bytes;
}

// `size` and `direction` are constants at each call, so each gets code of its own.
TEAM_FUNCTION void move_groups(const CodingTask *task, int64_t team, ChunkInView *place, int size,
                               Direction direction) {
    uint32_t teams = (uint32_t)teams_per_chunk(task), chunk = (uint32_t)team / teams;
    uint32_t voxels = (uint32_t)(task->chunk_bytes / size);
    uint32_t start = (uint32_t)team % teams * TEAM_VOXELS;
    uint32_t end = (uint32_t)min_i64(voxels, start + TEAM_VOXELS);
    uint32_t run = shuffled_bytes(task, chunk, direction) / size;
    EACH_THREAD(t, THREADS) {
        if (t < AXES)
            place_axis(task, &task->chunks[chunk], t, place);
    }
    ChunkFinder finder = chunk_finder(place);
    EACH_THREAD(t, THREADS) {
        bool is_nonzero = false;
        TEAM_NO_UNROLL
        for (uint32_t first = start + GROUP_VOXELS * t; first < end;
             first += GROUP_VOXELS * THREADS) {
            uint32_t run_start = run > 0 && first >= run ? first / run * run : 0;
            VoxelGroup group = {finder,
                                first,
                                (int)min_i64(GROUP_VOXELS, end - first),
                                task_plain(task, chunk) + run_start * size,
                                first - run_start,
                                run < voxels - run_start ? run : voxels - run_start};
            if (direction == SCATTER)
                scatter_group(task, &group, size);
            else
                is_nonzero |= gather_group(task, &group, size, direction);
        }
        if (is_nonzero && task->coding.omits_zeros)
            task->chunks[chunk].is_nonzero = 1;
    }
}

TEAM_FUNCTION void move_voxels(const CodingTask *task, int64_t team, ChunkInView *place,
                               Direction direction) {
    switch (dtype_size(task->coding.type)) {
    case 1: move_groups(task, team, place, 1, direction); break;
    case 2: move_groups(task, team, place, 2, direction); break;
    case 4: move_groups(task, team, place, 4, direction); break;
    default: move_groups(task, team, place, 8, direction);
    }
}

TEAM_FUNCTION void gather_chunks(const CodingTask *task, int64_t team, ChunkInView *place) {
    move_voxels(task, team, place, GATHER);
}

TEAM_FUNCTION void gather_differences(const CodingTask *task, int64_t team, ChunkInView *place) {
    move_voxels(task, team, place, GATHER_DIFFERENCES);
}

TEAM_FUNCTION void scatter_chunks(const CodingTask *task, int64_t team, ChunkInView *place) {
    move_voxels(task, team, place, SCATTER);
}

CROWDED_TEAM_KERNEL(gather_chunks, ChunkInView, THREADS, count_teams, 3);
TEAM_KERNEL(gather_differences, ChunkInView, THREADS, count_teams);
CROWDED_TEAM_KERNEL(scatter_chunks, ChunkInView, THREADS, count_teams, 3);

// Moves voxels between a view and the plain bytes of chunks: the first step of encoding, and the
// last of decoding. Shuffling and swapping bytes happen on the way, at no further cost.
#include "kernels/bits.h"
#include "kernels/codec/team.h"

// A thread moves a group of 8 voxels at a time, so that it has one whole word of each byte plane.
enum { THREADS = 256, GROUP_VOXELS = 8, TEAM_VOXELS = 4 * GROUP_VOXELS * THREADS };

// Voxels that follow each other in a chunk, and that are either all in the view or all outside it.
typedef struct {
    char *at; // NULL outside the view.
    int length;
} VoxelRun;

TEAM_FUNCTION VoxelRun run_from(const CodingTask *task, const StoredChunk *chunk, uint32_t voxel) {
    const View *view = &task->voxels;
    int64_t offset = 0, length = 0;
    bool is_inside = true;
    TEAM_UNROLL
    for (int axis = LAST_AXIS; axis >= 0; axis--) {
        uint32_t side = (uint32_t)task->coding.chunk[axis], within = side > 1 ? voxel % side : 0;
        voxel = side > 1 ? voxel / side : voxel;
        int64_t index = chunk->corner[axis] + within - view->box.start[axis];
        int64_t from_start = min_i64(index, (int64_t)within - chunk->trim_before[axis]);
        int64_t to_end = min_i64(view->box.count[axis] - index,
                                 (int64_t)(side - within) - chunk->trim_after[axis]);
        if (axis == LAST_AXIS)
            length = min_i64(side - within, from_start < 0 ? -from_start
                                            : to_end > 0   ? to_end
                                                           : side);
        is_inside = is_inside && from_start >= 0 && to_end > 0;
        offset += index * view->stride[axis];
    }
    VoxelRun run = {is_inside ? view->data + offset : NULL, (int)length};
    return run;
}

// The address of the next voxel of a group, or NULL if the view does not hold it.
TEAM_FUNCTION char *run_next(const CodingTask *task, const StoredChunk *chunk, uint32_t voxel,
                             VoxelRun *run) {
    if (run->length == 0)
        *run = run_from(task, chunk, voxel);
    else if (run->at)
        run->at += task->voxels.stride[LAST_AXIS];
    run->length--;
    return run->at;
}

// Up to GROUP_VOXELS voxels of one chunk.
typedef struct {
    const StoredChunk *chunk;
    uint8_t *plain;
    uint32_t first, chunk_voxels;
    int count;
} VoxelGroup;

// A group's plain bytes make up one word for each byte of a voxel. This is where such a word lies.
TEAM_FUNCTION uint8_t *group_word(const CodingTask *task, const VoxelGroup *group, int size,
                                  int word) {
    return group->plain + (task->coding.is_shuffled ? word * group->chunk_voxels + group->first
                                                    : group->first * size + 8 * word);
}

// How many of that word's bytes belong to the chunk.
TEAM_FUNCTION int group_word_bytes(const CodingTask *task, const VoxelGroup *group, int size,
                                   int word) {
    return task->coding.is_shuffled ? group->count
                                    : (int)min_i64(8, group->count * size - 8 * word);
}

TEAM_FUNCTION void word_store(uint8_t *at, int bytes, uint64_t word) {
    if (bytes == 8 && (uintptr_t)at % 8 == 0)
        *(AliasedU64 *)at = word;
    else
        for (int i = 0; i < bytes; i++)
            at[i] = (uint8_t)(word >> 8 * i);
}

TEAM_FUNCTION uint64_t word_load(const uint8_t *at, int bytes) {
    if (bytes == 8 && (uintptr_t)at % 8 == 0)
        return *(const AliasedU64 *)at;
    uint64_t word = 0;
    for (int i = 0; i < bytes; i++)
        word |= (uint64_t)at[i] << 8 * i;
    return word;
}

TEAM_FUNCTION void gather_group(const CodingTask *task, const VoxelGroup *group, int size) {
    uint64_t words[8] = {0};
    VoxelRun run = {NULL, 0};
    TEAM_UNROLL
    for (int i = 0; i < GROUP_VOXELS; i++) {
        const char *at =
            i < group->count ? run_next(task, group->chunk, group->first + i, &run) : NULL;
        uint64_t bits = at ? bits_load(at, size) : 0;
        if (!task->coding.is_shuffled)
            words[i * size / 8] |= bits << 8 * (i * size % 8);
        TEAM_UNROLL
        for (int byte = 0; byte < size; byte++)
            words[byte] |= task->coding.is_shuffled ? (bits >> 8 * byte & 0xff) << 8 * i : 0;
    }
    TEAM_UNROLL
    for (int word = 0; word < size; word++)
        word_store(group_word(task, group, size, word), group_word_bytes(task, group, size, word),
                   words[word]);
}

TEAM_FUNCTION void scatter_group(const CodingTask *task, const VoxelGroup *group, int size) {
    uint64_t words[8];
    TEAM_UNROLL
    for (int word = 0; word < size; word++)
        words[word] = word_load(group_word(task, group, size, word),
                                group_word_bytes(task, group, size, word));
    VoxelRun run = {NULL, 0};
    TEAM_UNROLL
    for (int i = 0; i < GROUP_VOXELS; i++) {
        char *at = i < group->count ? run_next(task, group->chunk, group->first + i, &run) : NULL;
        uint64_t bits = 0;
        TEAM_UNROLL
        for (int byte = 0; byte < size; byte++) {
            int place = i * size + byte;
            uint64_t value = task->coding.is_shuffled ? words[byte] >> 8 * i
                                                      : words[place / 8] >> 8 * (place % 8);
            bits |= (value & 0xff) << 8 * (task->coding.is_swapped ? size - 1 - byte : byte);
        }
        if (at)
            bits_store(at, size, bits);
    }
}

SHARED_INLINE int64_t teams_per_chunk(const CodingTask *task) {
    return divide_up(extent_voxels(task->coding.chunk), TEAM_VOXELS);
}

static int64_t count_teams(const CodingTask *task) {
    return task->count * teams_per_chunk(task);
}

// `size` and `gathers` are constants at each call, so each gets code of its own.
TEAM_FUNCTION void move_groups(const CodingTask *task, int64_t team, int size, bool gathers) {
    uint32_t teams = (uint32_t)teams_per_chunk(task), chunk = (uint32_t)team / teams;
    uint32_t voxels = (uint32_t)(task->chunk_bytes / size);
    uint32_t start = (uint32_t)team % teams * TEAM_VOXELS;
    uint32_t end = (uint32_t)min_i64(voxels, start + TEAM_VOXELS);
    EACH_THREAD(t, THREADS) {
        for (uint32_t first = start + GROUP_VOXELS * t; first < end;
             first += GROUP_VOXELS * THREADS) {
            VoxelGroup group = {&task->chunks[chunk], task_plain(task, chunk), first, voxels,
                                (int)min_i64(GROUP_VOXELS, end - first)};
            if (gathers)
                gather_group(task, &group, size);
            else
                scatter_group(task, &group, size);
        }
    }
}

TEAM_FUNCTION void move_voxels(const CodingTask *task, int64_t team, bool gathers) {
    switch (dtype_size(task->coding.type)) {
    case 1: move_groups(task, team, 1, gathers); break;
    case 2: move_groups(task, team, 2, gathers); break;
    case 4: move_groups(task, team, 4, gathers); break;
    default: move_groups(task, team, 8, gathers);
    }
}

TEAM_FUNCTION void gather_chunks(const CodingTask *task, int64_t team, NothingShared *shared) {
    (void)shared;
    move_voxels(task, team, true);
}

TEAM_FUNCTION void scatter_chunks(const CodingTask *task, int64_t team, NothingShared *shared) {
    (void)shared;
    move_voxels(task, team, false);
}

TEAM_KERNEL(gather_chunks, NothingShared, THREADS, count_teams);
TEAM_KERNEL(scatter_chunks, NothingShared, THREADS, count_teams);

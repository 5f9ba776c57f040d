// Finds where a voxel of a chunk lies in a view, for the kernels in chunks.c. They ask for every
// few voxels, so all that can be is worked out beforehand.
#pragma once

#include "kernels/codec/team.h"

// One axis of a chunk. The view holds its indices from `low` up to `high`.
typedef struct __attribute__((aligned(16))) {
    uint32_t side, reciprocal; // The second is 2^32 / side, a little low, which spares a division.
    uint32_t low, high;
    int64_t stride;
} ChunkAxis;

// Where a chunk lies in the view. A team works this out once, in shared memory.
typedef struct {
    ChunkAxis axis[AXES];
    int64_t corner_offset[AXES];
} ChunkInView;

TEAM_FUNCTION void place_axis(const CodingTask *task, const StoredChunk *chunk, int axis,
                              ChunkInView *place) {
    const View *view = &task->voxels;
    int64_t side = task->coding.chunk[axis], corner = chunk->corner[axis] - view->box.start[axis];
    int64_t low = max_i64(-corner, chunk->trim_before[axis]);
    int64_t high = min_i64(view->box.count[axis] - corner, side - chunk->trim_after[axis]);
    ChunkAxis placed = {(uint32_t)side, UINT32_MAX / (uint32_t)side, (uint32_t)min_i64(low, side),
                        (uint32_t)max_i64(high, 0), view->stride[axis]};
    place->axis[axis] = placed;
    place->corner_offset[axis] = corner * view->stride[axis];
}

// Takes the index along an axis out of a voxel's number, which is left with the axes before.
TEAM_FUNCTION uint32_t take_index(const ChunkAxis *axis, uint32_t *voxel) {
    uint32_t quotient = (uint32_t)((uint64_t)*voxel * axis->reciprocal >> 32);
    uint32_t index = *voxel - quotient * axis->side;
    *voxel = quotient + (index >= axis->side);
    return index >= axis->side ? index - axis->side : index;
}

// What a thread needs to find any voxel of its chunk.
typedef struct {
    const ChunkAxis *axis;
    int first_axis;        // Those before it have only one index.
    bool is_outside;       // The view holds nothing of the chunk.
    int64_t corner_offset; // From the view's first voxel to the chunk's.
} ChunkFinder;

TEAM_FUNCTION ChunkFinder chunk_finder(const ChunkInView *place) {
    ChunkFinder finder = {place->axis, LAST_AXIS, false, 0};
    TEAM_UNROLL
    for (int axis = LAST_AXIS; axis >= 0; axis--) {
        finder.first_axis = place->axis[axis].side > 1 ? axis : finder.first_axis;
        finder.is_outside |= place->axis[axis].low >= place->axis[axis].high;
        finder.corner_offset += place->corner_offset[axis];
    }
    return finder;
}

// Voxels that follow each other in a chunk, and that are either all in the view or all outside it.
typedef struct {
    char *at; // NULL outside the view.
    int length;
} VoxelRun;

TEAM_FUNCTION VoxelRun run_from(const CodingTask *task, const ChunkFinder *finder, uint32_t voxel) {
    ChunkAxis row = finder->axis[LAST_AXIS];
    uint32_t column = take_index(&row, &voxel);
    uint32_t end = column < row.low ? row.low : column < row.high ? row.high : row.side;
    bool is_inside = !finder->is_outside && column >= row.low && column < row.high;
    int64_t offset = finder->corner_offset + column * row.stride;
    TEAM_NO_UNROLL
    for (int number = LAST_AXIS - 1; number >= finder->first_axis; number--) {
        ChunkAxis axis = finder->axis[number];
        uint32_t index = take_index(&axis, &voxel);
        is_inside &= index >= axis.low && index < axis.high;
        offset += index * axis.stride;
    }
    VoxelRun run = {is_inside ? task->voxels.data + offset : NULL, (int)(end - column)};
    return run;
}

// Two ways to go through a box: an index at a time, and by halves. They are pure, for any thread.
#pragma once

#include "core/box.h"

// Steps through a box in C order, passing over one axis, or over none if that is AXES.
// False after the last index.
static inline bool index_advance_beside(int64_t index[AXES], const Box *box, int skipped) {
    for (int axis = LAST_AXIS; axis >= 0; axis--) {
        if (axis != skipped && ++index[axis] < box->start[axis] + box->count[axis])
            return true;
        index[axis] = box->start[axis];
    }
    return false;
}

// Half 0 or half 1 of a box of several voxels, which is cut across its longest axis.
static inline Box box_half(const Box *box, int half) {
    int longest = 0;
    for (int axis = 1; axis < AXES; axis++)
        longest = box->count[axis] > box->count[longest] ? axis : longest;
    Box part = *box;
    int64_t first = box->count[longest] / 2;
    part.start[longest] += half ? first : 0;
    part.count[longest] = half ? box->count[longest] - first : first;
    return part;
}

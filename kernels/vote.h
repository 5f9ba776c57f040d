// Finds the commonest value among some voxels, for PRIMITIVE_VOTE. It sweeps the voxels once for
// each value that they hold, from the least up. That needs no memory, which suits a GPU's thread,
// and few sweeps, since labels come in patches. These are pure functions, for any thread of the
// host or the GPU.
#pragma once

#include "kernels/bits.h"

// Keys are equal where values are, and in the same order. No value is converted, so 64-bit labels
// stay apart. The two zeros of a float are one value, and all NaNs are one, which is the greatest.
SHARED_INLINE uint64_t vote_key(DType type, const char *at) {
    uint64_t bits = bits_load(at, dtype_size(type));
    uint64_t sign = UINT64_C(1) << (8 * dtype_size(type) - 1), magnitude = bits & (sign - 1);
    if (!dtype_is_float(type))
        return dtype_is_signed(type) ? bits ^ sign : bits;
    if (!bits_are_finite(type, bits) && !bits_are_finite(type, magnitude - 1))
        return UINT64_MAX; // Just below an infinity's bits lie those of a finite number.
    return bits & sign ? sign - magnitude : sign + magnitude;
}

typedef struct {
    uint64_t key;
    int64_t votes;
    const char *first; // The first voxel that has this key.
} Tally;

// It starts zeroed, except that `uncounted` is the number of voxels.
typedef struct {
    int64_t uncounted;
    uint64_t floor; // Lesser keys were counted in earlier sweeps.
    Tally least;    // Of the other keys, so far in this sweep.
    Tally winner;
} Election;

// Whether a value that is yet to be counted could still win. It would have to do more than tie.
SHARED_INLINE bool election_is_open(const Election *election) {
    return election->uncounted > election->winner.votes;
}

// Each sweep shows every voxel to this function, in the same order.
SHARED_INLINE void election_see(Election *election, uint64_t key, const char *at) {
    Tally *least = &election->least;
    if (key >= election->floor && (least->votes == 0 || key < least->key)) {
        least->key = key;
        least->votes = 0;
        least->first = at;
    }
    least->votes += key >= election->floor && key == least->key;
}

SHARED_INLINE void election_end_sweep(Election *election) {
    if (election->least.votes > election->winner.votes)
        election->winner = election->least;
    election->uncounted -= election->least.votes;
    election->floor = election->least.key + 1;
    election->least.votes = 0;
}

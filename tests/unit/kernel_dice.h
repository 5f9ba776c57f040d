// Seeded choices for random kernels.
#pragma once

#include "core/hash.h"

#include <stdbool.h>
#include <stdlib.h>

typedef struct {
    unsigned short state[3];
} Dice;

static inline Dice dice_seeded(uint64_t seed) {
    uint64_t mixed = hash_add(hash_add(HASH_START, &seed, sizeof seed), "dice", 4);
    return (Dice){{(uint16_t)(mixed >> 16), (uint16_t)(mixed >> 32), (uint16_t)(mixed >> 48)}};
}

static inline double dice_real(Dice *dice, double least, double most) {
    return least + (most - least) * erand48(dice->state);
}

// Both ends included.
static inline int dice_range(Dice *dice, int64_t least, int64_t most) {
    return (int)(least + (int64_t)dice_real(dice, 0, (double)(most - least + 1)));
}

static inline bool dice_chance(Dice *dice, double share) {
    return erand48(dice->state) < share;
}

static inline uint64_t dice_bits(Dice *dice) {
    uint64_t high = (uint32_t)jrand48(dice->state);
    return high << 32 | (uint32_t)jrand48(dice->state);
}

#define DICE_PICK(dice, type, ...)                                                                 \
    ((type[]){__VA_ARGS__})[dice_range(dice, 0, sizeof((type[]){__VA_ARGS__}) / sizeof(type) - 1)]

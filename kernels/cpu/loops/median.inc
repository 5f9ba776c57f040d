// The loops of the median primitive, for keys of each size. loops.c includes this.

#define KEY uint8_t
#define COUNT uint16_t
#define TYPED(name) name##_8
#include "kernels/cpu/loops/median_keys.inc"
#undef KEY
#undef COUNT
#undef TYPED

#define KEY uint16_t
#define COUNT uint16_t
#define TYPED(name) name##_16
#include "kernels/cpu/loops/median_keys.inc"
#undef KEY
#undef COUNT
#undef TYPED

#define KEY uint32_t
#define COUNT uint32_t
#define TYPED(name) name##_32
#include "kernels/cpu/loops/median_keys.inc"
#undef KEY
#undef COUNT
#undef TYPED

#define KEY uint64_t
#define COUNT uint64_t
#define TYPED(name) name##_64
#include "kernels/cpu/loops/median_keys.inc"
#undef KEY
#undef COUNT
#undef TYPED

#define CALL_FOR_KEYS(function, brick, number)                                                     \
    switch (dtype_size((brick)->type)) {                                                           \
    case 1: function##_8(brick, number); break;                                                    \
    case 2: function##_16(brick, number); break;                                                   \
    case 4: function##_32(brick, number); break;                                                   \
    default: function##_64(brick, number); break;                                                  \
    }

static void keys_make(MedianBrick *brick, int64_t count) {
    CALL_FOR_KEYS(keys_make, brick, count)
}

static void strand_median(MedianBrick *brick, int64_t start) {
    CALL_FOR_KEYS(strand_median, brick, start)
}

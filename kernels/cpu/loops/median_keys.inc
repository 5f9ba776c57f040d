// The loops that find the medians of a strand. median.inc includes this once for each size of KEY.
// COUNT is an integer that holds the size of any window, and is as narrow as the key if it can be.

enum { TYPED(STRAND) = STRAND_BYTES / sizeof(KEY) };

static void TYPED(keys_make)(MedianBrick *brick, int64_t count) {
    KeyOrder order = key_order(brick->type);
    KEY sign = (KEY)order.sign, negative = (KEY)order.negative, positive = (KEY)order.positive;
    KEY least = (KEY)order.least, greatest = (KEY)order.greatest, *keys = (KEY *)brick->keys;
    for (int64_t i = 0; i < count; i++) {
        KEY key = keys[i] = (KEY)(keys[i] ^ (keys[i] >= sign ? negative : positive));
        least = key < least ? key : least;
        greatest = key > greatest ? key : greatest;
    }
    brick->has_nan = least < order.least || greatest > order.greatest;
}

static void TYPED(strand_exchange)(MedianBrick *brick, const KEY *first, KEY *middle) {
    for (int place = 0; place < brick->count; place++) {
        KEY *to = (KEY *)brick->strands[place];
        const KEY *from = first + brick->offset[place];
        INDEPENDENT_ITERATIONS
        for (int i = 0; i < TYPED(STRAND); i++)
            to[i] = from[i];
    }
    for (int step = 0, steps = brick->exchange_count; step < steps; step++) {
        KEY *low = (KEY *)brick->strands[brick->exchange[step].low];
        KEY *high = (KEY *)brick->strands[brick->exchange[step].high];
        INDEPENDENT_ITERATIONS
        for (int i = 0; i < TYPED(STRAND); i++) {
            KEY a = low[i], b = high[i];
            low[i] = a < b ? a : b;
            high[i] = a < b ? b : a;
        }
    }
    memcpy(middle, brick->strands[brick->count / 2], STRAND_BYTES);
}

// The strand's keys at one place of their windows. The empty statement stops GCC from merging the
// loops for two places, which it then fails to vectorise.
SHARED_INLINE const KEY *TYPED(strand_at)(const MedianBrick *brick, const KEY *first, int place) {
    __asm__ volatile("");
    return first + brick->offset[place];
}

// One step of a RankSearch for each voxel. Returns whether any has more to take.
//
// A key's distance beyond the pivot wraps round if the key is below it. The least distance thus
// leads to the sweep's `above`, and the greatest to its `below`.
SHARED_INLINE bool TYPED(strand_narrow)(const MedianBrick *brick, const KEY *first,
                                        KEY *restrict low, KEY *restrict high) {
    KEY beyond[TYPED(STRAND)], nearest[TYPED(STRAND)], furthest[TYPED(STRAND)];
    COUNT count[TYPED(STRAND)], rank = (COUNT)(brick->count / 2);
    for (int i = 0; i < TYPED(STRAND); i++) {
        beyond[i] = (KEY)(low[i] + (high[i] - low[i]) / 2 + 1);
        nearest[i] = (KEY)-1;
        count[i] = furthest[i] = 0;
    }
    for (int place = 0; place < brick->count; place++) {
        const KEY *keys = TYPED(strand_at)(brick, first, place);
        for (int i = 0; i < TYPED(STRAND); i++) {
            KEY distance = (KEY)(keys[i] - beyond[i]);
            count[i] = (COUNT)(count[i] + (keys[i] < beyond[i]));
            nearest[i] = distance < nearest[i] ? distance : nearest[i];
            furthest[i] = distance > furthest[i] ? distance : furthest[i];
        }
    }
    KEY open = 0;
    for (int i = 0; i < TYPED(STRAND); i++) {
        KEY below = (KEY)(beyond[i] + furthest[i]), above = (KEY)(beyond[i] + nearest[i]);
        KEY from = count[i] <= rank ? above : count[i] == rank + 1 ? below : low[i];
        KEY to = count[i] > rank ? below : count[i] == rank ? above : high[i];
        bool is_found = low[i] == high[i];
        low[i] = is_found ? low[i] : from;
        high[i] = is_found ? high[i] : to;
        open |= low[i] ^ high[i];
    }
    return open != 0;
}

static void TYPED(strand_sweep)(const MedianBrick *brick, const KEY *first, KEY *middle) {
    KEY high[TYPED(STRAND)];
    memset(middle, 0, STRAND_BYTES);
    memset(high, 0xff, STRAND_BYTES);
    while (TYPED(strand_narrow)(brick, first, middle, high))
        continue;
}

static void TYPED(strand_spread_nans)(const MedianBrick *brick, const KEY *first,
                                      KEY *restrict middle) {
    KeyOrder order = key_order(brick->type);
    KEY least = (KEY)order.least, span = (KEY)(order.greatest - order.least);
    KEY nan = (KEY)key_of_bits(&order, dtype_nan_bits(brick->type));
    for (int place = 0; place < brick->count; place++) {
        const KEY *keys = TYPED(strand_at)(brick, first, place);
        for (int i = 0; i < TYPED(STRAND); i++)
            middle[i] = (KEY)(keys[i] - least) > span ? nan : middle[i];
    }
}

// Puts the voxel's own key in place of the median's, unless the voxel is an outlier.
static void TYPED(strand_keep_integers)(const MedianBrick *brick, const KEY *voxel,
                                        KEY *restrict middle) {
    KEY tolerance = (KEY)median_tolerance(&brick->median, brick->type);
    KEY above = brick->median.removes_bright ? tolerance : (KEY)-1;
    KEY below = brick->median.removes_dark ? tolerance : (KEY)-1;
    for (int i = 0; i < TYPED(STRAND); i++) {
        KEY greater = voxel[i] > middle[i] ? voxel[i] : middle[i];
        bool is_outlier =
            ((KEY)(greater - middle[i]) > above) | ((KEY)(greater - voxel[i]) > below);
        middle[i] = is_outlier ? middle[i] : voxel[i];
    }
}

static void TYPED(strand_keep_floats)(const MedianBrick *brick, const KEY *voxel,
                                      KEY *restrict middle) {
    DType type = sizeof(KEY) == 8 ? DTYPE_F64 : sizeof(KEY) == 4 ? DTYPE_F32 : DTYPE_F16;
    KeyOrder order = key_order(type);
    Median median = brick->median;
    for (int i = 0; i < TYPED(STRAND); i++) {
        bool is_outlier = median_finds_outlier(&median, type, bits_of_key(&order, voxel[i]),
                                               bits_of_key(&order, middle[i]));
        middle[i] = is_outlier ? middle[i] : voxel[i];
    }
}

static void TYPED(strand_median)(MedianBrick *brick, int64_t start) {
    const KEY *first = (const KEY *)brick->keys + start;
    KEY *middle = (KEY *)brick->values + start;
    if (brick->count <= MAX_NETWORK_VOXELS)
        TYPED(strand_exchange)(brick, first, middle);
    else
        TYPED(strand_sweep)(brick, first, middle);
    if (sizeof(KEY) > 1 && brick->has_nan)
        TYPED(strand_spread_nans)(brick, first, middle);
    if (brick->median.replaces == REPLACES_OUTLIERS) {
        if (sizeof(KEY) > 1 && dtype_is_float(brick->type))
            TYPED(strand_keep_floats)(brick, first + brick->centre, middle);
        else
            TYPED(strand_keep_integers)(brick, first + brick->centre, middle);
    }
    KeyOrder order = key_order(brick->type);
    KEY sign = (KEY)order.sign, negative = (KEY)order.negative, positive = (KEY)order.positive;
    for (int i = 0; i < TYPED(STRAND); i++)
        middle[i] ^= middle[i] >= sign ? positive : negative;
}

// The loop of a separable filter's pass. loops.c includes this once for each working type REAL.

// The totals of `width` neighbouring values stay in registers while all taps are taken in.
SHARED_INLINE void TYPED(filter_strip)(Combiner combiner, int64_t width, REAL *restrict values,
                                       const REAL *restrict samples, const FilterPass *pass) {
    REAL total[STRIP_BYTES / sizeof(REAL)];
    // The first tap is taken apart, since GCC would clear the totals with a slow string
    // instruction.
    REAL start = TYPED(combine_start)(combiner), first_weight = (REAL)pass->weights[0];
    for (int64_t i = 0; i < width; i++)
        total[i] = TYPED(combine)(combiner, start, first_weight, samples[i]);
    for (int tap = 1; tap < pass->taps; tap++) {
        samples += pass->stride;
        REAL weight = (REAL)pass->weights[tap];
        for (int64_t i = 0; i < width; i++)
            total[i] = TYPED(combine)(combiner, total[i], weight, samples[i]);
    }
    INDEPENDENT_ITERATIONS
    for (int64_t i = 0; i < width; i++)
        values[i] = total[i];
}

SHARED_INLINE void TYPED(filter_strips)(Combiner combiner, REAL *values, const REAL *samples,
                                        const FilterPass *pass) {
    const int64_t width = STRIP_BYTES / sizeof(REAL);
    int64_t first = 0;
    for (; first + width <= pass->count; first += width)
        TYPED(filter_strip)(combiner, width, values + first, samples + first, pass);
    TYPED(filter_strip)(combiner, pass->count % width, values + first, samples + first, pass);
}

static void TYPED(filter)(void *values, const void *samples, const FilterPass *pass) {
    switch (pass->combiner) {
        CASE_CALL(SEPARABLE_WEIGH, TYPED(filter_strips), values, samples, pass);
        CASE_CALL(SEPARABLE_MIN, TYPED(filter_strips), values, samples, pass);
        CASE_CALL(SEPARABLE_MAX, TYPED(filter_strips), values, samples, pass);
    }
}

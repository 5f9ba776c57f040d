// The code lengths that the device's encoders build are complete, within their limit, and optimal.
#include "kernels/codec/teams/huffman_lengths.h"
#include "tests/unit/coding_rig.h"

#include <stdlib.h>

enum { THREADS = 64 };

// Checks that the code is complete and within the limit, and returns the bits that it takes.
static uint64_t build(const uint32_t *counts, int symbols, int limit, uint8_t *lengths) {
    static HuffmanBuilder builder;
    uint64_t bits = 0, room = 0;
    (void)huffman_build_lengths(&builder, counts, symbols, limit, lengths, THREADS);
    for (int symbol = 0; symbol < symbols; symbol++) {
        assert_in_range(lengths[symbol], counts[symbol] > 0, counts[symbol] ? limit : 0);
        bits += (uint64_t)counts[symbol] * lengths[symbol];
        room += lengths[symbol] ? 1U << (limit - lengths[symbol]) : 0;
    }
    assert_int_equal(room, 1U << limit);
    return bits;
}

// The fewest bits for counts in falling order, found by trying every choice. There are `free_codes`
// codes of the present length, and each symbol that is left pays one bit for that length.
static uint64_t fewest_bits(const uint32_t *counts, int symbols, int free_codes, int limit) {
    if (symbols == 0)
        return 0;
    uint64_t best = UINT32_MAX, sum = 0;
    for (int taken = 0; limit > 0 && taken <= free_codes && taken <= symbols; taken++) {
        uint64_t rest = fewest_bits(counts + taken, symbols - taken,
                                    (int)min_i64(symbols, 2 * (free_codes - taken)), limit - 1);
        best = rest < best ? rest : best;
    }
    for (int i = 0; i < symbols; i++)
        sum += counts[i];
    return best + sum;
}

static void no_other_code_within_the_limit_is_shorter(void **state) {
    (void)state;
    for (unsigned number = 0; number < 300; number++) {
        unsigned seed = number;
        int symbols = 2 + rand_r(&seed) % 10, limit = 4 + rand_r(&seed) % 3;
        uint32_t counts[11], count = 1;
        for (int i = symbols - 1; i >= 0; i--, count += rand_r(&seed) % (2 * count))
            counts[i] = count;
        assert_int_equal(build(counts, symbols, limit, (uint8_t[11]){0}),
                         fewest_bits(counts, symbols, 2, limit));
    }
}

static void large_skewed_alphabets_get_complete_codes(void **state) {
    (void)state;
    for (unsigned number = 0; number < 100; number++) {
        unsigned seed = number;
        uint32_t counts[HUFFMAN_MOST_SYMBOLS] = {1, 1};
        for (int i = 2; i < HUFFMAN_MOST_SYMBOLS; i++)
            counts[i] = rand_r(&seed) % (1 << rand_r(&seed) % 17) + number % 2;
        (void)build(counts, HUFFMAN_MOST_SYMBOLS, 9 + (int)number % 7,
                    (uint8_t[HUFFMAN_MOST_SYMBOLS]){0});
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(no_other_code_within_the_limit_is_shorter),
                                       cmocka_unit_test(large_skewed_alphabets_get_complete_codes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

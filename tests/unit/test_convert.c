// Holds the conversions of kernels/convert.inc to their plain definitions. The per-voxel reference
// and the CPU's loops share that code, so comparing those two could not find a fault in it.
#include "kernels/maths.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { NAN_MARK = 42 };

static uint64_t low_bits(DType type, uint64_t bits) {
    return bits & UINT64_MAX >> (64 - 8 * dtype_size(type));
}

// Checks float64, and float32 too if it holds the value exactly.
static void assert_encodes(DType type, double value, uint64_t bits, LossCounts losses) {
    bool is_float32 = isnan(value) || (double)(float)value == value;
    for (int narrow = 0; narrow <= is_float32; narrow++) {
        LossCounts counts = {0};
        uint64_t got = narrow ? encode_f32(type, (float)value, NAN_MARK, &counts)
                              : encode_f64(type, value, NAN_MARK, &counts);
        if (low_bits(type, got) != low_bits(type, bits) || counts.saturated != losses.saturated ||
            counts.non_finite != losses.non_finite)
            fail_msg("%a in float%d is wrong as %s", value, narrow ? 32 : 64, dtype_name(type));
    }
}

static void assert_rounds_and_saturates(DType type, double value) {
    long double rounded = roundl(value);
    if (rounded < dtype_min(type) || rounded > dtype_max(type))
        assert_encodes(type, value, value < 0 ? (uint64_t)dtype_min(type) : dtype_max(type),
                       (LossCounts){.saturated = isfinite(value), .non_finite = !isfinite(value)});
    else
        assert_encodes(type, value, value < 0 ? (uint64_t)(int64_t)rounded : (uint64_t)rounded,
                       (LossCounts){0});
}

// The value, and its neighbours in both working types.
static void assert_rounds_around(DType type, double value) {
    assert_rounds_and_saturates(type, value);
    for (int sign = -1; sign <= 1; sign += 2) {
        assert_rounds_and_saturates(type, nextafter(value, sign * (double)INFINITY));
        assert_rounds_and_saturates(type, nextafterf((float)value, (float)sign * INFINITY));
    }
}

static void integers_round_halves_away_from_zero_and_saturate(void **state) {
    (void)state;
    for (DType type = DTYPE_U8; type <= DTYPE_I64; type++) {
        for (int power = -2; power <= 130; power++)
            for (int halves = -4; halves <= 4; halves++) {
                assert_rounds_around(type, ldexp(1, power) + halves / 2.0);
                assert_rounds_around(type, -ldexp(1, power) + halves / 2.0);
            }
        assert_rounds_around(type, INFINITY);
        assert_rounds_around(type, -INFINITY);
    }
}

static void assert_half(double magnitude, uint64_t bits) {
    LossCounts losses = {.non_finite = bits == 0x7c00};
    assert_encodes(DTYPE_F16, magnitude, bits, losses);
    assert_encodes(DTYPE_F16, -magnitude, bits | 0x8000, losses);
}

static void every_float16_rounds_once_to_the_nearest_even(void **state) {
    (void)state;
    for (uint16_t bits = 0; bits < 0x7c00; bits++) {
        double value = float_from_half(bits);
        double next = bits == 0x7bff ? 65536 : float_from_half((uint16_t)(bits + 1));
        double tie = (value + next) / 2;
        assert_half(value, bits);
        assert_half(nextafter(tie, 0), bits);
        assert_half(tie, bits + bits % 2U);
        assert_half(nextafter(tie, INFINITY), bits + 1U);
    }
    assert_half(1e300, 0x7c00);
    assert_half(INFINITY, 0x7c00);
}

static void nan_is_marked_and_overflow_is_counted(void **state) {
    (void)state;
    for (DType type = DTYPE_U8; type < DTYPE_COUNT; type++)
        assert_encodes(type, NAN, NAN_MARK, (LossCounts){.non_finite = 1});
    assert_encodes(DTYPE_F32, 1e39, bits_of_float(INFINITY), (LossCounts){.non_finite = 1});
    assert_encodes(DTYPE_F64, 1e39, bits_of_double(1e39), (LossCounts){0});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_round_halves_away_from_zero_and_saturate),
        cmocka_unit_test(every_float16_rounds_once_to_the_nearest_even),
        cmocka_unit_test(nan_is_marked_and_overflow_is_counted)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

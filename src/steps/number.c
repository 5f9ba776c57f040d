#include "src/steps/number.h"

#include "kernels/maths.h"

#include <inttypes.h>

long double number_rounded(long double number, DType type) {
    if (!dtype_is_float(type) || isnan(number))
        return number;
    if (type == DTYPE_F16)
        return float_from_half(encode_half_f64((double)number));
    return type == DTYPE_F32 ? (float)number : (double)number;
}

bool number_fits(long double number, DType type) {
    if (dtype_is_float(type))
        return !isfinite(number) || isfinite(number_rounded(number, type));
    return number == floorl(number) && number >= (long double)dtype_min(type) &&
           number <= (long double)dtype_max(type);
}

bool number_suits_float32(double number) {
    return number == 0 || !isfinite(number) || isnormal((float)number);
}

uint64_t number_bits(long double number, DType type) {
    if (isnan(number))
        return dtype_nan_bits(type);
    if (type == DTYPE_F16)
        return encode_half_f64((double)number);
    if (dtype_is_float(type))
        return type == DTYPE_F32 ? bits_of_float((float)number) : bits_of_double((double)number);
    uint64_t bits = number < 0 ? (uint64_t)(int64_t)number : (uint64_t)number;
    return bits & UINT64_MAX >> (64 - 8 * dtype_size(type));
}

bool number_check_fits(const Value *value, DType type, const char *whose, Error *error) {
    if (number_fits(value->number, type))
        return true;
    int digits = value->kind == VALUE_NUMBER && !value->is_integer ? 15 : 20;
    if (dtype_is_float(type))
        return value_refuse(value, error,
                            "%s = %.*Lg is too large for %s type, %s; use a smaller one",
                            value->key, digits, value->number, whose, dtype_name(type));
    return value_refuse(value, error,
                        "%s = %.*Lg does not fit %s type, %s; use a whole number from %" PRId64
                        " to %" PRIu64,
                        value->key, digits, value->number, whose, dtype_name(type), dtype_min(type),
                        dtype_max(type));
}

// Some files keep unsigned integers in a signed type, or the reverse, since their writers had no
// other. These pure functions relate the two types, which have the same bits.
#pragma once

#include "core/dtype.h"

// The integer type of the same size that is signed if this one is not.
static inline DType sign_other_type(DType type) {
    return (DType)((int)type ^ 1);
}

// The number of an integer `type` that has the bits of this one, if only the type of the other sign
// holds it: -1 gives 255 for uint8. Any other number is returned as it is.
static inline long double sign_wrap(long double number, DType type) {
    DType other = sign_other_type(type);
    long double span = (long double)dtype_max(type) - (long double)dtype_min(type) + 1;
    if (number < (long double)dtype_min(type) && number >= (long double)dtype_min(other))
        return number + span;
    if (number > (long double)dtype_max(type) && number <= (long double)dtype_max(other))
        return number - span;
    return number;
}

// The part of kernels/formula.h that depends on the working type REAL. It is included once for
// each.

// As in Python, the remainder has the divisor's sign.
SHARED_CALLED REAL TYPED(modulo)(REAL value, REAL divisor) {
    REAL rest = LIBM(fmod)(value, divisor);
    if (rest == 0)
        return LIBM(copysign)((REAL)0, divisor);
    return (rest < 0) != (divisor < 0) ? rest + divisor : rest;
}

SHARED_CALLED REAL TYPED(power)(REAL base, REAL exponent) {
    return LIBM(pow)(base, exponent);
}

SHARED_CALLED REAL TYPED(arctan2)(REAL y, REAL x) {
    return LIBM(atan2)(y, x);
}

SHARED_CALLED REAL TYPED(log10)(REAL value) {
    return LIBM(log10)(value);
}

SHARED_CALLED REAL TYPED(sin)(REAL value) {
    return LIBM(sin)(value);
}

SHARED_CALLED REAL TYPED(cos)(REAL value) {
    return LIBM(cos)(value);
}

// Masks call this for every voxel, so it is written to vectorise, and to have the same bits on both
// back ends. Sides far from 1 are scaled by a power of two, to keep their squares in range.
SHARED_INLINE REAL TYPED(hypot)(REAL a, REAL b) {
    const REAL up = HYPOT_LIMIT * HYPOT_LIMIT * 64, down = 1 / up;
    REAL size = LIBM(fabs)(a) + LIBM(fabs)(b);
    // The test is negated so that it is true of NaN. With `size > HYPOT_LIMIT`, GCC 16 makes
    // hypot(inf, nan) give NaN, where the answer is infinity.
    bool is_large = !(size <= HYPOT_LIMIT), is_small = size < 1 / HYPOT_LIMIT;
    REAL scale = is_large ? down : 1, back = is_large ? up : 1;
    scale = is_small ? up : scale;
    back = is_small ? down : back;
    REAL x = a * scale, y = b * scale, length = LIBM(sqrt)(x * x + y * y) * back;
    return ((LIBM(fabs)(a) == INFINITY) | (LIBM(fabs)(b) == INFINITY)) ? (REAL)INFINITY : length;
}

// Applies an op of any kind. `shelf` is the one that the op names.
SHARED_INLINE REAL TYPED(apply_any_op)(OpCode code, REAL value, REAL argument, REAL *shelf) {
    const REAL yes = 1, no = 0;
    switch (code) {
        EACH_BASIC_OP(OP_LABEL) return TYPED(apply_op)(code, value, argument);
    case OP_LOAD: return argument;
    case OP_SUBTRACT_FROM: return argument - value;
    case OP_DIVIDE_INTO: return argument / value;
    case OP_MODULO: return TYPED(modulo)(value, argument);
    case OP_POWER: return TYPED(power)(value, argument);
    case OP_ARCTAN2: return TYPED(arctan2)(value, argument);
    case OP_HYPOT: return TYPED(hypot)(value, argument);
    case OP_MINIMUM: return ((value < argument) | (value != value)) ? value : argument;
    case OP_MAXIMUM: return ((value > argument) | (value != value)) ? value : argument;
    case OP_LESS: return value < argument ? yes : no;
    case OP_LESS_EQUAL: return value <= argument ? yes : no;
    case OP_GREATER: return value > argument ? yes : no;
    case OP_GREATER_EQUAL: return value >= argument ? yes : no;
    case OP_EQUAL: return value == argument ? yes : no;
    case OP_UNEQUAL: return value != argument ? yes : no;
    case OP_AND: return ((value != 0) & (argument != 0)) ? yes : no;
    case OP_OR: return ((value != 0) | (argument != 0)) ? yes : no;
    case OP_SQUARE: return value * value;
    case OP_ABS: return LIBM(fabs)(value);
    case OP_SQRT: return LIBM(sqrt)(value);
    case OP_EXP: return TYPED(exp)(value);
    case OP_LN: return TYPED(ln)(value);
    case OP_LOG10: return TYPED(log10)(value);
    case OP_SIN: return TYPED(sin)(value);
    case OP_COS: return TYPED(cos)(value);
    case OP_FLOOR: return LIBM(floor)(value);
    case OP_CEIL: return LIBM(ceil)(value);
    case OP_ROUND: return LIBM(rint)(value);
    case OP_IS_NAN: return value != value ? yes : no;
    case OP_IS_FINITE: return LIBM(fabs)(value) < INFINITY ? yes : no;
    case OP_SHELVE: return *shelf = value;
    case OP_WHERE:
    case OP_WHERE_NOT: {
        REAL shelved = *shelf;
        return (value != 0) == (code == OP_WHERE) ? shelved : argument;
    }
    }
    __builtin_unreachable();
}

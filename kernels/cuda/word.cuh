// Converts arrays of words, which are voxels in a GPU thread's registers, between their stored type
// and the working type. Each function branches on the type once for a whole array. That costs
// little, and means that the stored types need no GPU functions of their own.
#pragma once

#include "kernels/cuda/device.cuh"
#include "kernels/cuda/tail.h"

#include <cuda_fp16.h>
#include <type_traits>

// The maths of kernels/maths.h, overloaded on the working type.
#define OVERLOAD(Real, Word, suffix, from_bits, to_bits)                                           \
    DEVICE_INLINE Real real_of(Word word) {                                                        \
        return from_bits(word);                                                                    \
    }                                                                                              \
    DEVICE_INLINE Word word_of(Real value) {                                                       \
        return to_bits(value);                                                                     \
    }                                                                                              \
    DEVICE_INLINE Real real_apply(OpCode code, Real value, Real argument) {                        \
        return apply_op_##suffix(code, value, argument);                                           \
    }                                                                                              \
    DEVICE_INLINE void real_cubic_weights(Real t, Real *weights) {                                 \
        cubic_weights_##suffix(t, weights);                                                        \
    }
OVERLOAD(float, uint32_t, f32, __uint_as_float, __float_as_uint)
OVERLOAD(double, uint64_t, f64, __longlong_as_double, __double_as_longlong)
#undef OVERLOAD

template <typename Word> constexpr bool IS_WIDE = sizeof(Word) == 8;
template <typename Word> using RealOf = std::conditional_t<IS_WIDE<Word>, double, float>;

// How many blocks should fit a multiprocessor at once, which limits the registers of each thread.
// Wide words need twice as many registers, so fewer blocks are asked for.
template <typename Word> constexpr int resident_blocks(int narrow) {
    return IS_WIDE<Word> ? 2 : narrow;
}

// Calls `body` with an unsigned integer of `size` bytes, from which it can take the type.
template <typename Word, typename Body> DEVICE_INLINE void with_voxel_type(int size, Body body) {
    if (size == 4)
        body(uint32_t{});
    else if (size == 2)
        body(uint16_t{});
    else if (!IS_WIDE<Word> || size == 1)
        body(uint8_t{});
    else if constexpr (IS_WIDE<Word>)
        body(uint64_t{});
}

template <typename Word, int N, typename Change>
DEVICE_INLINE void words_change(Word (&word)[N], Change change) {
#pragma unroll
    for (int i = 0; i < N; i++)
        word[i] = change(word[i]);
}

template <typename Word, int N>
DEVICE_INLINE void words_replace(Word (&word)[N], uint32_t mask, Word replacement) {
#pragma unroll
    for (int i = 0; i < N; i++)
        word[i] = mask >> i & 1 ? replacement : word[i];
}

// Bit i is set where word i passes the test.
template <typename Word, int N, typename Test>
DEVICE_INLINE uint32_t words_where(const Word (&word)[N], Test test) {
    uint32_t mask = 0;
#pragma unroll
    for (int i = 0; i < N; i++)
        if (test(word[i]))
            mask |= 1U << i;
    return mask;
}

template <typename Stored, typename Word, int N> DEVICE_INLINE void words_cast(Word (&word)[N]) {
    words_change(word, [](Word bits) { return word_of((RealOf<Word>)(Stored)bits); });
}

// Converts the bits of a stored type, which must have zeros above them, to values.
template <typename Word, int N> DEVICE_INLINE void words_decode(Word (&word)[N], DType type) {
    using Real = RealOf<Word>;
    if (type == (IS_WIDE<Word> ? DTYPE_F64 : DTYPE_F32))
        return;
    if (!dtype_is_signed(type))
        words_cast<Word>(word);
    else if (!dtype_is_float(type)) {
        int spare = 8 * ((int)sizeof(Word) - dtype_size(type));
        using Signed = std::make_signed_t<Word>;
        words_change(word, [=](Word bits) { return (Word)((Signed)(bits << spare) >> spare); });
        words_cast<Signed>(word);
    } else if (IS_WIDE<Word> && type == DTYPE_F32)
        words_change(word, [](Word bits) { return word_of((Real)real_of((uint32_t)bits)); });
    else
        words_change(word, [](Word bits) {
            return word_of((Real)__half2float(__ushort_as_half((uint16_t)bits)));
        });
}

// A finite value times zero is zero, and any other gives NaN. Summing those products is cheaper
// than testing each value.
template <typename Word, int N> DEVICE_INLINE bool words_are_finite(const Word (&word)[N]) {
    RealOf<Word> probe = 0;
#pragma unroll
    for (int i = 0; i < N; i++)
        probe = fma(real_of(word[i]), (RealOf<Word>)0, probe);
    return probe == 0;
}

// Rounds halves away from zero. The addition itself rounds towards zero, so a value just below a
// half cannot be carried up to the next integer.
DEVICE_INLINE uint32_t real_round(float value) {
    return (uint32_t)(int32_t)__fadd_rz(value, copysignf(0.5F, value));
}

DEVICE_INLINE uint64_t real_round(double value) {
    return (uint64_t)(int64_t)__dadd_rz(value, copysign(0.5, value));
}

// Clamps the values to an integer target's range and rounds them. Returns a mask of those it
// clamped.
template <typename Word, int N>
DEVICE_INLINE uint32_t words_round(Word (&word)[N], const Tail &tail) {
    auto lowest = real_of((Word)tail.lowest), highest = real_of((Word)tail.highest);
    uint32_t clamped = 0;
#pragma unroll
    for (int i = 0; i < N; i++) {
        auto value = real_of(word[i]), in_range = fmin(fmax(value, lowest), highest);
        if (in_range != value)
            clamped |= 1U << i;
        word[i] = real_round(in_range);
    }
    return clamped;
}

DEVICE_INLINE __half half_of(float value) {
    return __float2half_rn(value);
}

DEVICE_INLINE __half half_of(double value) {
    return __double2half(value);
}

// Counts what is not finite among the bits of a float type. Returns a mask of the NaNs.
template <typename Word, int N>
DEVICE_INLINE uint32_t words_count(const Word (&word)[N], uint32_t valid, Word infinity,
                                   LossCounts &losses) {
    Word magnitude = infinity | (infinity - 1), largest = 0;
#pragma unroll
    for (int i = 0; i < N; i++)
        largest = max(largest, word[i] & magnitude);
    if (largest < infinity)
        return 0;
    losses.non_finite += __popc(
        valid & words_where(word, [=](Word bits) { return (bits & magnitude) >= infinity; }));
    return words_where(word, [=](Word bits) { return (bits & magnitude) > infinity; });
}

// From values to an integer type's bits. Returns a mask of the NaNs.
template <typename Word, int N>
DEVICE_INLINE uint32_t words_encode_integers(Word (&word)[N], uint32_t valid, const Tail &tail,
                                             LossCounts &losses) {
    uint32_t nans = 0, non_finite = 0;
    if (!words_are_finite(word)) {
        nans = words_where(word, [](Word bits) { return isnan(real_of(bits)); });
        non_finite = words_where(word, [](Word bits) { return !isfinite(real_of(bits)); });
        losses.non_finite += __popc(non_finite & valid);
    }
    losses.saturated += __popc(words_round(word, tail) & valid & ~non_finite);
    return nans;
}

// Converts values to the bits of the target's type. Only the words in the mask `valid` count as
// losses.
//
// This must give the same bits and counts as encode() in kernels/convert.inc, and test_kernels
// checks that it does. It does not call encode(), which needs a copy of its code for each type.
// Here one copy serves all integer types, and the GPU's own instructions do the rounding. With
// encode(), the float32 `pointwise` kernel grew from 3,064 instructions to 4,632, and both it and
// `plane` spilled registers, which they otherwise do not (CUDA 13.0, sm_90, by cuobjdump).
template <typename Word, int N>
DEVICE_INLINE void words_encode(Word (&word)[N], uint32_t valid, const Tail &tail,
                                LossCounts &losses) {
    DType type = tail.views[VIEW_TARGET].type;
    uint32_t nans = 0;
    if (dtype_is_float(type)) {
        if (!tail.copies_bits && type == DTYPE_F16)
            words_change(word,
                         [](Word bits) { return (Word)__half_as_ushort(half_of(real_of(bits))); });
        else if (IS_WIDE<Word> && !tail.copies_bits && type == DTYPE_F32)
            words_change(word, [](Word bits) { return (Word)word_of((float)real_of(bits)); });
        nans = words_count(word, valid, (Word)tail.infinity, losses);
    } else if (!tail.copies_bits) {
        nans = words_encode_integers(word, valid, tail, losses);
    }
    if (nans && !tail.copies_bits)
        words_replace(word, nans, (Word)tail.nan_bits);
}

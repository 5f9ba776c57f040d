// Sorting networks in a GPU thread's registers, for the paths that find medians. They are written
// as whole sorts and merges. The compiler drops every comparison whose result nothing uses, which
// leaves a selection network.
#pragma once

#include "kernels/cuda/device.cuh"

#include <type_traits>

// Two keys of up to 16 bits in one word. From Hopper on, one instruction compares both, and earlier
// GPUs would be slower with pairs than without.
enum class KeyPair : uint32_t {};

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
constexpr bool COMPARES_PAIRS = true;
#else
constexpr bool COMPARES_PAIRS = false;
#endif

template <typename Key> constexpr bool IS_PAIR = std::is_same_v<Key, KeyPair>;
template <typename Key> using BitsOf = std::conditional_t<IS_PAIR<Key>, uint32_t, Key>;

// The compiler joins two of these into one instruction with three inputs, where the GPU has that.
template <typename Key> DEVICE_INLINE Key lesser(Key a, Key b) {
    if constexpr (IS_PAIR<Key>)
        return (Key)__vminu2((uint32_t)a, (uint32_t)b);
    else
        return min(a, b);
}

template <typename Key> DEVICE_INLINE Key greater(Key a, Key b) {
    if constexpr (IS_PAIR<Key>)
        return (Key)__vmaxu2((uint32_t)a, (uint32_t)b);
    else
        return max(a, b);
}

template <typename Key, int N> struct Keys { Key key[N]; };

// N of the keys, from number FIRST on, STEP apart.
template <int N, int FIRST, int STEP = 1, typename Key, int ALL>
DEVICE_INLINE Keys<Key, N> keys_slice(const Keys<Key, ALL> &all) {
    Keys<Key, N> slice;
#pragma unroll
    for (int i = 0; i < N; i++)
        slice.key[i] = all.key[FIRST + i * STEP];
    return slice;
}

// Batcher's odd-even merge of two sorted lists.
template <typename Key, int A, int B>
DEVICE_INLINE Keys<Key, A + B> keys_merge(const Keys<Key, A> &a, const Keys<Key, B> &b) {
    Keys<Key, A + B> merged;
    if constexpr (B == 1) {
        merged.key[0] = lesser(a.key[0], b.key[0]);
#pragma unroll
        for (int i = 1; i < A; i++)
            merged.key[i] = greater(a.key[i - 1], lesser(a.key[i], b.key[0]));
        merged.key[A] = greater(a.key[A - 1], b.key[0]);
    } else if constexpr (A == 1) {
        merged = keys_merge(b, a);
    } else {
        constexpr int ODD = A / 2 + B / 2, EVEN = A + B - ODD;
        auto even = keys_merge(keys_slice<A - A / 2, 0, 2>(a), keys_slice<B - B / 2, 0, 2>(b));
        auto odd = keys_merge(keys_slice<A / 2, 1, 2>(a), keys_slice<B / 2, 1, 2>(b));
        merged.key[0] = even.key[0];
        merged.key[A + B - 1] = EVEN == ODD ? odd.key[ODD - 1] : even.key[EVEN - 1];
#pragma unroll
        for (int i = 0; i < (A + B - 1) / 2; i++) {
            merged.key[2 * i + 1] = lesser(odd.key[i], even.key[i + 1]);
            merged.key[2 * i + 2] = greater(odd.key[i], even.key[i + 1]);
        }
    }
    return merged;
}

// The middle of three is what remains of their bits without those of the two others.
template <typename Key, int N> DEVICE_INLINE Keys<Key, N> keys_sort(const Keys<Key, N> &keys) {
    if constexpr (N == 1) {
        return keys;
    } else if constexpr (N == 3) {
        using Bits = BitsOf<Key>;
        Key a = keys.key[0], b = keys.key[1], c = keys.key[2];
        Key least = lesser(lesser(a, b), c), most = greater(greater(c, b), a);
        return {{least, (Key)((Bits)a ^ (Bits)b ^ (Bits)c ^ (Bits)least ^ (Bits)most), most}};
    } else {
        constexpr int HALF = N == 9 ? 3 : N / 2;
        return keys_merge(keys_sort(keys_slice<HALF, 0>(keys)),
                          keys_sort(keys_slice<N - HALF, HALF>(keys)));
    }
}

// Sorts the keys that `read` gives for 0 to N - 1.
template <int N, typename Read> DEVICE_INLINE auto keys_read_sorted(Read read) {
    Keys<decltype(read(0)), N> keys;
#pragma unroll
    for (int i = 0; i < N; i++)
        keys.key[i] = read(i);
    return keys_sort(keys);
}

// The median of two sorted lists together, where the first is at least as long as the second.
template <typename Key, int A, int B>
DEVICE_INLINE Key keys_median(const Keys<Key, A> &a, const Keys<Key, B> &b) {
    constexpr int RANK = (A + B) / 2;
    Key median = a.key[RANK];
#pragma unroll
    for (int i = 0; i < B; i++)
        median = lesser(median, greater(a.key[RANK - 1 - i], b.key[i]));
    return median;
}

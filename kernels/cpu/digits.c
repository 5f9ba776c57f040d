#include "kernels/digits.h"

#include "kernels/bits.h"

// After the first digit, few voxels have a wanted prefix. So groups of this many are first tested
// as a whole, in a loop that the compiler vectorises, and most are then passed over.
enum { GROUP_VOXELS = 32 };

// It compares only the first digit, which is enough to rule nearly all voxels out.
SHARED_INLINE bool group_may_count(const uint32_t first_digit[MOST_PREFIXES], const char *voxels,
                                   int size) {
    uint32_t matches = 0;
    for (int64_t i = 0; i < GROUP_VOXELS; i++) {
        uint32_t top = (uint32_t)bits_load(voxels + i * size + size - 4, 4) >> DIGIT_BITS;
        matches += (top == first_digit[0]) | (top == first_digit[1]) | (top == first_digit[2]) |
                   (top == first_digit[3]);
    }
    return matches > 0;
}

SHARED_INLINE void count_later_digit(const DigitQuery *query, const char *voxels, int64_t count,
                                     int size, uint32_t *counts) {
    uint32_t first_digit[MOST_PREFIXES];
    for (int i = 0; i < MOST_PREFIXES; i++)
        first_digit[i] = (uint32_t)(query->prefix[i] >> (8 * size - query->shift - 2 * DIGIT_BITS));
    for (int64_t start = 0; start < count; start += GROUP_VOXELS) {
        int64_t end = min_i64(count, start + GROUP_VOXELS);
        if (end - start == GROUP_VOXELS &&
            !group_may_count(first_digit, voxels + start * size, size))
            continue;
        for (int64_t i = start; i < end; i++) {
            int bin = digit_bin(query, bits_load(voxels + i * size, size));
            if (bin >= 0)
                counts[bin]++;
        }
    }
}

SHARED_INLINE void count_of_size(DigitQuery query, const char *voxels, int64_t count, int size,
                                 uint32_t *counts) {
    int first_shift = size > 2 ? 8 * size - DIGIT_BITS : 0;
    if (size > 2 && query.shift < first_shift)
        count_later_digit(&query, voxels, count, size, counts);
    else
        for (int64_t i = 0; i < count; i++)
            counts[bits_load(voxels + i * size, size) >> first_shift]++;
}

// Naming each size lets the compiler make a loop for it.
void digits_count(const DigitQuery *query, const char *voxels, int64_t count, int voxel_bytes,
                  uint32_t *counts) {
    if (voxel_bytes == 1)
        count_of_size(*query, voxels, count, 1, counts);
    else if (voxel_bytes == 2)
        count_of_size(*query, voxels, count, 2, counts);
    else if (voxel_bytes == 4)
        count_of_size(*query, voxels, count, 4, counts);
    else
        count_of_size(*query, voxels, count, 8, counts);
}

// Transposes one small block in SSE2 or AVX2 registers, for move.inc. It is written with
// intrinsics, since compilers do not find these shuffles by themselves.
#include <immintrin.h>

// AVX2 interleaves within each 128-bit half of a vector, so the two halves hold separate squares.
#ifdef __AVX2__
typedef __m256i Vector;
#define VECTOR(name) _mm256_##name
#else
typedef __m128i Vector;
#define VECTOR(name) _mm_##name
#endif

// The bytes that a block has in each row of the target, and in each column of the source.
enum { BLOCK_WIDTH = 16, BLOCK_HEIGHT = sizeof(Vector) };

SHARED_INLINE void interleave(int size, Vector a, Vector b, Vector *low, Vector *high) {
    switch (size) {
    case 1: *low = VECTOR(unpacklo_epi8)(a, b), *high = VECTOR(unpackhi_epi8)(a, b); break;
    case 2: *low = VECTOR(unpacklo_epi16)(a, b), *high = VECTOR(unpackhi_epi16)(a, b); break;
    case 4: *low = VECTOR(unpacklo_epi32)(a, b), *high = VECTOR(unpackhi_epi32)(a, b); break;
    default: *low = VECTOR(unpacklo_epi64)(a, b), *high = VECTOR(unpackhi_epi64)(a, b); break;
    }
}

SHARED_INLINE void store_halves(char *to, int64_t distance, Vector vector) {
#ifdef __AVX2__
    _mm_storeu_si128((__m128i *)to, _mm256_castsi256_si128(vector));
    _mm_storeu_si128((__m128i *)(to + distance), _mm256_extracti128_si256(vector, 1));
#else
    (void)distance;
    _mm_storeu_si128((__m128i *)to, vector);
#endif
}

// Interleaves the first half of the vectors with the second, like a perfect shuffle of cards. Doing
// that log2(side) times transposes a square.
SHARED_INLINE void riffle(int size, Vector lines[BLOCK_WIDTH]) {
    int64_t side = BLOCK_WIDTH / size;
    Vector mixed[BLOCK_WIDTH];
#pragma GCC unroll 16
    for (int64_t i = 0; i < side / 2; i++)
        interleave(size, lines[i], lines[i + side / 2], &mixed[2 * i], &mixed[2 * i + 1]);
#pragma GCC unroll 16
    for (int64_t i = 0; i < side; i++)
        lines[i] = mixed[i];
}

SHARED_INLINE void transpose_block(int size, char *to, int64_t pitch, const char *from,
                                   int64_t step) {
    int side = BLOCK_WIDTH / size;
    Vector lines[BLOCK_WIDTH];
#pragma GCC unroll 16
    for (int i = 0; i < side; i++)
        memcpy(&lines[i], from + i * step, sizeof(Vector));
#pragma GCC unroll 4
    for (int round = 0; round < __builtin_ctz((unsigned)side); round++)
        riffle(size, lines);
#pragma GCC unroll 16
    for (int i = 0; i < side; i++)
        store_halves(to + i * pitch, side * pitch, lines[i]);
}

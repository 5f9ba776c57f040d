// Transposes one block in registers. Compilers do not find this by themselves.
#include <immintrin.h>

// Each 128-bit half of a vector is a block of its own, since interleaving stays within halves.
#ifdef __AVX2__
typedef __m256i Vector;
#define VECTOR(name) _mm256_##name
#else
typedef __m128i Vector;
#define VECTOR(name) _mm_##name
#endif

// In bytes: of a row of the target, and of a column of the source.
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

// One perfect shuffle of the vectors. Those of a square block are transposed after log2(side).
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

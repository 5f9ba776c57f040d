// Finds which builds of the inner loops this processor can run, so that one binary serves every
// node of a cluster. The CPU back end asks when it describes itself or opens a queue.
#include "kernels/cpu/loops.h"

extern const Loops loops_baseline, loops_avx2, loops_avx512;

int variants_supported(Variant variants[MAX_VARIANTS]) {
    int count = 0;
    variants[count++] = (Variant){"baseline", &loops_baseline};
#ifdef VOLPROC_X86_VARIANTS
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
        return count;
    variants[count++] = (Variant){"AVX2", &loops_avx2};
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
        variants[count++] = (Variant){"AVX-512", &loops_avx512};
#endif
    return count;
}

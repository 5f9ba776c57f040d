// Macros that let one header be included from C, C++ and CUDA code.
#pragma once

#ifdef __cplusplus
#define BEGIN_C_LINKAGE extern "C" {
#define END_C_LINKAGE }
#else
#define BEGIN_C_LINKAGE
#define END_C_LINKAGE
#endif

// A small function that host and device code both inline.
#ifdef __CUDACC__
#define SHARED_INLINE static __host__ __device__ __forceinline__
#else
#define SHARED_INLINE static inline __attribute__((always_inline))
#endif

#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

// The readers blend mosaics with the CPU back end's loops, which take minutes to compile with the
// fuzzers' instrumentation. No fuzzer reads a mosaic, so this is linked in their place.
#include "kernels/cpu/loops.h"

#include <stdlib.h>

int variants_supported(Variant variants[MAX_VARIANTS]) {
    (void)variants;
    abort();
}

// How large a job may be. Each limit is far above real use; docs/jobs.md lists them.
#pragma once

#include <stdint.h>

enum {
    MAX_JOB_BYTES = 1 << 20,
    MAX_NESTING = 12,
    MAX_DOTS_ON_LINE = 500, // toml++ recurses once for each part of a dotted key.
    MAX_SOURCES = 100,
    MAX_STEPS = 1000, // Counting a source, and its steps, each time that it is used.
    MAX_FORMULA_LENGTH = 2000,
    MAX_FORMULA_NESTING = 32, // Parentheses, calls, signs and exponents within each other.
    MAX_THREADS = 4096,
    MAX_HINT_KEY = 35, // This and the next are what every MPI accepts.
    MAX_HINT_VALUE = 255,
    MAX_TABLE_BYTES = 1 << 28, // The weights of tapers, and the indices of takes and formulas.
};

#define MAX_VOXELS (INT64_C(1) << 50)
#define MAX_CHUNK_BYTES ((INT64_C(1) << 31) - 1)

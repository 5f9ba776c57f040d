// Gives a file in tmpfs huge pages, each just before its first use. Small pages enter a file one at
// a time under one lock, which holds all threads together to about 4 GB/s.
// This changes only the speed, so no failure is an error.
#pragma once

#include "io/write/window.h"

typedef struct HugePages HugePages;

// For the first `bytes` of a file that is already as long. NULL where the file cannot have them.
HugePages *huge_open(int file, int64_t bytes);
void huge_close(HugePages *huge);

// For a range within the window, from any thread. Accepts NULL.
void huge_claim(HugePages *huge, const Window *window, int64_t offset, int64_t bytes);

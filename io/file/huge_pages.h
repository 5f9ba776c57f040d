// Gives a file in tmpfs huge pages, each just before its first use. Small pages enter a file one at
// a time under one lock, which holds all threads together to about 4 GB/s.
// This changes only the speed, so no failure is an error.
#pragma once

#include "io/file/mapping.h"

typedef struct HugePages HugePages;

// For the first `bytes` of a file, which grows to the end of any page that is made. NULL where the
// file cannot have them.
HugePages *huge_open(int file, int64_t bytes);
void huge_close(HugePages *huge);

// From any thread. Accepts NULL.
void huge_claim(HugePages *huge, const Mapping *mapping, int64_t offset, int64_t bytes);

// Gives an output file in tmpfs huge pages, each just before its first use. Small pages enter a
// file one at a time under one lock, which limits all threads together to about 4 GB/s. A writer
// opens this on the main thread, and its workers claim the pages.
//
// It changes only the speed, so no failure is an error.
#pragma once

#include "io/file/mapping.h"

typedef struct HugePages HugePages;

// For the first `bytes` of a file, which grows to the end of any page that is made. NULL where the
// file cannot have them.
HugePages *huge_open(int file, int64_t bytes);
void huge_close(HugePages *huge);

// Makes the huge pages under these bytes, unless that has been tried. Call it before
// mapping_claim(). Accepts NULL.
void huge_claim(HugePages *huge, const Mapping *mapping, int64_t offset, int64_t bytes);

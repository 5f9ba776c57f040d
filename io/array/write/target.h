// Puts a batch of encoded chunks at a given place in an open file, in the fastest way that suits
// the file: through a mapping, straight to the disk, or with pwrite(). Any threads may do so at
// once.
#pragma once

#include "io/array/write/method.h"
#include "io/codec/encoded_batch.h"
#include "io/file/huge_pages.h"
#include "io/file/uncached.h"

// A mapping costs only addresses, so it may be this large. A batch that lands beyond it goes
// through pwrite().
#define MOST_MAPPED_BYTES (INT64_C(16) << 30)

typedef struct {
    UncachedFile file; // Its alignment matters only for WRITE_UNCACHED.
    WriteMethod method;
    Mapping *mapping; // It may hold nothing.
    HugePages *huge;  // Or NULL.
} BatchTarget;

bool target_store(const BatchTarget *target, const EncodedBatch *batch, int64_t offset,
                  Error *error);

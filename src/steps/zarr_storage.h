// Settles the chunks, shards and framing of a Zarr array. storage_choose() calls this.
#pragma once

#include "core/axes.h"
#include "core/dataset.h"
#include "src/job/tree.h"

// `storage` has its compression, and its chunks if the job gives them.
bool zarr_storage_choose(const Value *output, const Shape *shape, const Axes *axes, DType type,
                         Storage *storage, Error *error);

// The storage of another array of the same output, such as a smaller level of a pyramid. It is
// `like`, with the chunks and shards cut to fit the shape.
Storage zarr_storage_fit(const Storage *like, const Shape *shape);

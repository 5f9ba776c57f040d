// Each chunk has a mask of the filters that it skipped, as when a compressor was absent or could
// not shrink it. Probing looks at the masks, on the main thread, before it refuses a dataset for a
// filter that is not installed.
#pragma once

#include "io/array/read/source.h"
#include "io/formats/hdf5/util.h"

// Sets `is_skipped` if no stored chunk of the source went through the filter at `place` in its
// pipeline. `dataset` is the source, open.
bool masks_all_skip(const Source *source, hid_t dataset, int place, bool *is_skipped, Error *error);

// The 1024 bytes that start an MRC file, as MRC2014 lays them out. This turns them into a shape, a
// type and axes, and back. It touches no file, and is for any thread.
#pragma once

#include "core/axes.h"
#include "core/dtype.h"
#include "core/error.h"

enum { MRC_HEADER_BYTES = 1024 };

typedef struct {
    Shape shape;
    DType type;
    Axes axes;
    bool swapped;   // The file has the other byte order.
    int64_t offset; // Of the first voxel, which follows any extended header.
} MrcArray;

// The mean and the deviation are NaN or infinite if any voxel is.
typedef struct {
    double min, max, mean, deviation;
} MrcStatistics;

// Whether the bytes have MRC's mark. Files from before the year 2000 lack it.
bool mrc_header_is_marked(const void *bytes);

// Refuses a header that makes no sense, or that calls for more than `file_bytes`.
bool mrc_header_parse(const void *bytes, int64_t file_bytes, const char *path, MrcArray *array,
                      Error *error);

// The array has a type that MRC holds, and 2 to 4 axes. Its voxels follow at once, in this
// machine's byte order. Refuses a shape too long for the header's fields.
bool mrc_header_make(const MrcArray *array, const MrcStatistics *statistics, void *bytes,
                     Error *error);

// The ranges of values that a job's `rescale` steps map from. An output records them, so that its
// grey values can be turned back into measurements. The steps make the list, and a run fills in
// those that come from percentiles. It is for the main thread.
#pragma once

#define RANGES_ATTRIBUTE "volproc_ranges"

// In the order of the steps. A source's steps come where it is first used.
typedef struct UsedRange {
    double bound[2]; // Low and high, or NaN while they are not known.
    struct UsedRange *next;
} UsedRange;

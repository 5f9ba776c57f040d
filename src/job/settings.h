// The settings of a job that do not describe voxels: how to run it, and where its result goes.
// job.h reads them from the job's tree, for the code that runs jobs.
#pragma once

#include "core/output_format.h"

typedef enum { BACKEND_AUTO, BACKEND_CUDA, BACKEND_CPU } BackendChoice;

// What a job does about the page cache: it uses it where that pays, first drops its inputs from it,
// or passes all its files through it.
typedef enum { CACHE_KEEP, CACHE_DROP, CACHE_FILL } CacheChoice;

// The [run] table. Zero means a rank's share of what the machine has.
typedef struct {
    BackendChoice backend;
    int threads;
    int64_t host_memory, device_memory;
    CacheChoice cache;
    const char *scratch; // A folder, or NULL for the output's.
} RunSettings;

typedef struct {
    const char *dataset;
    int64_t axis; // The user's axis, as written.
} FollowSetting;

// The parts of [output] that do not depend on the input's shape or type.
typedef struct {
    OutputFormat format;
    const char *file; // What gets its name when it is whole. For slices, that is their folder.
    const char *slice_name; // Within that folder, with {index} in it. NULL in other formats.
    const char *dataset;    // NULL: the input's path.
    const char *preview;    // May be NULL.
    const double *missing;  // What NaN is written as. May be NULL.
    // The folder that is to hold the output, or its preview, is named after the input. The run then
    // makes it if it is missing.
    bool makes_folder, makes_preview_folder;
    IoMode io;
    const char *const *hints; // For MPI-IO: key, value, key, value...
    int hint_count;           // Of pairs.
    const char *const *copies;
    int copy_count;
    const FollowSetting *follows;
    int follow_count;
} OutputSettings;

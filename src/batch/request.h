// What the command line asks of a run.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *const *job_files;
    int job_count;
    const char *const *sets;
    int set_count;
    const char *report; // May be NULL.
    bool overwrite, skips_existing;
    int64_t shard, shard_count;
    double began; // On clock_seconds().
} Request;

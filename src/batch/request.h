// What a caller asks of a run. The command line fills it in from its arguments, and every rank must
// give the same. The run borrows its texts.
#pragma once

#include "src/job/job.h"

#include <string.h>

typedef struct {
    const char *const *job_files; // They are run in this order.
    int job_count;
    // If these are set, the one job has just these two files and no step. Its entry in `job_files`
    // is then only what messages call it.
    const char *input, *output;
    const char *job_text; // Or this is the one job, as TOML, and that entry is again only its name.
    const FunctionFinder *functions; // For steps that call a user's function. May be NULL.
    const char *const *sets;         // Each is KEY=VALUE, and overrides a key in every job.
    int set_count;
    // Where the caller will write the report, or NULL. The run checks that path before any work.
    const char *report;
    bool overwrite;             // Replace finished outputs, and partial ones of other jobs.
    bool skips_existing;        // Pass over every output whose file exists.
    int64_t shard, shard_count; // Make every `shard_count`th output, from number `shard` on.
    double began; // When the caller began, on clock_seconds(). The report's times count from then.
} Request;

// The TOML of the request's job of this name. That of a file is read into the arena.
static inline const char *request_job_text(const Request *request, const char *name, Arena *arena,
                                           size_t *length, Error *error) {
    if (!request->job_text)
        return job_read(name, arena, length, error);
    *length = strlen(request->job_text);
    return request->job_text;
}

// Writes a run's report as JSON, for `--report`. Rank 0 calls it on its main thread, and it is not
// collective. docs/reports.md describes the fields.
#pragma once

#include "core/error.h"
#include "core/json.h"
#include "src/report/records.h"

// Rises when a field of the JSON changes its meaning, not when one is added.
enum { REPORT_FORMAT = 1 };

enum { REPORT_DIGITS = 9 }; // Of its real numbers.

// NULL when memory runs out.
json_t *report_json(const Report *report);

// Refuses, before any work, a path that report_write() could not write.
bool report_check_path(const char *path, Error *error);

// The file appears whole or not at all.
bool report_write(const Report *report, const char *path, Error *error);

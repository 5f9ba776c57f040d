// What reports, plans and benchmarks need beside core/json.h, in the same manner.
#pragma once

#include "core/box.h"
#include "core/json.h"

// A shape of rank -1 is null.
json_t *shape_json(const Shape *shape);

enum { PRINTED_DIGITS = 6 }; // Of the real numbers that json_print() gives.

// Takes over `json`. False if that is NULL or memory runs out. As with fprintf(), a failed write is
// left for the owner of the stream to report.
bool json_print(json_t *json, FILE *stream);

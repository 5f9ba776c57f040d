// Prints the summary that ends a run. Rank 0 calls it, on its main thread.
#pragma once

#include "src/report/records.h"

#include <stdio.h>

// What was written, then each phase's min, mean, max, deviation, slowest rank and GB/s.
void report_print(const Report *report, FILE *stream);

// Prints a scaling study for `volproc scaling`, as a table for people or as CSV for plotting.
#pragma once

#include "src/report/study.h"

#include <stdio.h>

void study_print_table(const Study *study, FILE *stream);
void study_print_csv(const Study *study, FILE *stream);

// The heading of a table whose columns are positions or distances along the last axes. Those
// columns are taken in the axes' order, z, y, x, but stages and registration programs mostly write
// x first, and pandas puts the rows' numbers before them. Only the heading can reveal that.
#pragma once

#include "core/warnings.h"

// Warns if the heading names axes other than the last `columns` of z, y and x, in that order. A
// NULL heading, or one that names fewer than two, says nothing. `columns` is from 1 to 3.
void heading_check_axes(const char *heading, int columns, const char *path, Warnings *warnings);

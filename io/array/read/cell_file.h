// One file of a grid (file_grid.h), while a task reads from it. Each worker has at most one open,
// so the number of files is not limited by `ulimit -n`. This is also where a file that changes
// under a run is noticed.
#pragma once

#include "io/array/read/file_grid.h"

// It must not move while it is open.
typedef struct {
    const Source *source;
    Box cell;
    Path path;
    InputFile file;
    int descriptor; // Negative if the cell has no file, where the grid allows that.
} CellFile;

// Close it whether this succeeds or not.
bool cell_file_open(CellFile *open, const Source *source, const Box *cell, Error *error);

// Says where the chunks of a file that is there lie. The caller releases the index.
FileIndex *cell_file_index(const CellFile *open, Error *error);

// Fails if a file that is not there seems to have gone since the array was opened. It does nothing
// if the file's folder is `checked`, and otherwise sets that.
bool cell_file_check_absent(const CellFile *open, Path *checked, Error *error);

// Fails unless the file is there, and is still as it was `earlier`.
bool cell_file_check_same(const CellFile *open, const InputFile *earlier, Error *error);

// Closes a file after work on it that succeeded if `ok`. If the file has changed meanwhile, that
// replaces any error of the work, of which it is the likelier cause.
bool cell_file_close(CellFile *open, bool ok, Error *error);

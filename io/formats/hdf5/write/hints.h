// Passes the job's output.hints on to MPI-IO. Creating and opening an output call these on the main
// thread, and none is collective.
#pragma once

#include "io/array/format_writing.h"

// The stripe size that the hints ask for, in bytes, or 0.
int64_t hints_stripe_bytes(const OutputSpec *spec);

// The hints as MPI takes them, with those on striping in both of their spellings.
MPI_Info hints_make(const ArrayFile *file);
void hints_free(const ArrayFile *file, MPI_Info *hints);

// For rank 0. If there are hints, has MPI-IO create the array's file, empty. Hints on striping take
// effect only on a file that MPI-IO creates, whoever writes to it later.
bool hints_create_file(const ArrayFile *file, Error *error);

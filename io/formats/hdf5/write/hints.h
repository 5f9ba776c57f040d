// The job's hints for MPI-IO. The writer calls these on the main thread, and none is collective.
#pragma once

#include "io/array/write/single.h"

// Refuses a hint that MPI cannot hold.
bool hints_check(const WriterSpec *spec, Error *error);

// The stripe size that the hints ask for, in bytes, or 0.
int64_t hints_stripe_bytes(const WriterSpec *spec);

// The hints as MPI takes them, with those on striping in both of their spellings.
MPI_Info hints_make(const WriterSpec *spec);
void hints_free(MPI_Info *hints);

// Saves and restores which GPU a thread has selected, for a program that uses CUDA beside volproc.
// These are the entries of Backend with the same names.
#pragma once

#include "core/error.h"

void *cuda_save_selection(void);
bool cuda_restore_selection(void *selection, Error *error);

// Lists the attributes of an HDF5 object that give it a meaning (io/array/read/meanings.h), so that
// the members of a join, and their axis datasets, can be compared. It is for the main thread.
#pragma once

#include "io/array/read/meanings.h"

#include <hdf5.h>

// It fails only for lack of memory. Attributes that cannot be read are left off the list.
bool meaning_attributes_read(hid_t object, const Meaning **list, Arena *arena, Error *error);

// What no rule understands goes into the output unchanged, though the steps may have made it
// untrue. This looks over all that was carried or copied for signs of that (signs.h), and names
// what it finds in one warning. Arrays that the job computes are not copies, and are never named.
#pragma once

#include "io/formats/hdf5/metadata/carry.h"

// Call it last, once all objects and attributes are in the output.
void stale_warn(Carryover *carry);

// Some programs open a file only if it is whole. This says so if the job copies nothing of one.
void stale_advise_copy(Carryover *carry);

// Copies the objects that output.copy names, and all that they hold, from the input's file.
//
// It walks groups itself. H5Ocopy() cannot merge into a group that exists, and it leaves references
// inside lists and compounds pointing into the old file.
#pragma once

#include "io/formats/hdf5/metadata/carry.h"

// Copies everything that output.copy names. Attributes are written later, by their rules.
void copies_place(Carryover *carry);

// Does the same for one object.
void copy_place(Carryover *carry, hid_t source, const char *path);

// Fills a copied dataset of references. Call it once all that they can point at has been placed.
void copy_finish(Carryover *carry, const ObjectPair *pair, hid_t target);

// The general signs that an object or attribute which we do not understand describes the voxels as
// they were before the steps: its name, its shape, or its value. They know no program's files, and
// they lean towards suspicion, since all that comes of one is a name in a warning (stale.h).
#pragma once

#include "io/formats/hdf5/metadata/carry.h"

// What the steps have changed. These are bits.
typedef enum {
    CHANGES_PLACES = 1,  // Some voxel has another index.
    CHANGES_SPACING = 2, // Neighbours lie at another distance.
    CHANGES_EXTENT = 4,  // The output covers other voxels.
    CHANGES_ORDER = 8,   // There are other axes, or they come in another order.
    CHANGES_VALUES = 16  // The steps have done more than move voxels.
} StepChanges;

int changes_of_steps(const Carryover *carry);

// Whether a name speaks of something among the changes.
bool name_shows_stale(const char *name, int changes);

// Whether a copied dataset lies along a changed axis, or may be another level of the same image.
bool dataset_shows_stale(const Carryover *carry, hid_t dataset);

// For an attribute of the result, or one close to it. Whether it has a number for each axis or for
// each index of a changed axis, or is the old length of such an axis.
bool attribute_shows_stale(const Carryover *carry, hid_t object, const char *name);

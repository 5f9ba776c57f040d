// A test volume that no flip or turn maps onto itself: a tilted shell around a letter F and a coil
// of beads, under noise. Each voxel follows from its index and the shape alone, so workers
// on any rank may paint any part of it at once.
#pragma once

#include "core/view.h"

// Raise it when any voxel changes, so that no partial phantom is continued with other values.
enum { PHANTOM_VERSION = 1 };

// Fills a view, whose rows are dense, of a volume of three axes.
void phantom_paint(const Shape *shape, const View *view);

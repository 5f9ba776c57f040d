// Keeps the lengths and the extent in an Imaris file (hdf5/imaris.h) true of the result. The table
// in rules.c calls these, each for one attribute.
#pragma once

#include "io/formats/hdf5/metadata/attribute.h"

// ImageSizeX, Y and Z of a channel's group.
void imaris_carry_length(const Attribute *attribute);

// Whether this is one of X, Y, Z, ExtMin0... of a copied /DataSetInfo/Image that the result
// settles: it has three axes, is the finest level, and has a known size along that axis. Only
// such an attribute may be given to imaris_carry_image().
bool imaris_settles(const Attribute *attribute);
void imaris_carry_image(const Attribute *attribute);

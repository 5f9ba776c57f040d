// The conventions whose attributes describe axes or name other objects, and so cannot simply be
// copied. Each has a source file of its own. The *_follow() functions place a convention's axis
// datasets beside the result, and metadata.c calls them before anything is copied. The *_carry*()
// functions write one attribute each, and the table in rules.c calls them.
#pragma once

#include "io/formats/hdf5/metadata/attribute.h"

// HDF5 dimension scales and labels (scales.c). scales_follow() takes any object: it places the
// scales of its axes, and writes the attributes that refer to them. A mark is CLASS or NAME.
void scales_follow(const Attribute *owner);
void scales_carry_mark(const Attribute *attribute);
void scales_carry_labels(const Attribute *attribute);
// Writes the list of the datasets that use a scale. Call it once all of those are known.
void scales_finish(const Attribute *scale);

// The mark of netCDF's classic model (netcdf.c).
void netcdf_carry_classic(const Attribute *attribute);

// NeXus and Data Exchange (nexus.c).
void nexus_follow(const Attribute *result);
void nexus_carry_plot(const Attribute *attribute);
void nexus_carry_default(const Attribute *attribute);
void nexus_carry_target(const Attribute *attribute);
void nexus_carry_axis_number(const Attribute *attribute);

// MATLAB_class and MATLAB_fields (matlab.c).
void matlab_carry_class(const Attribute *attribute);
void matlab_carry_fields(const Attribute *attribute);

// element_size_um, and the result's dimension labels (spacing.c).
void spacing_carry(const Attribute *attribute);
void spacing_carry_labels(const Attribute *attribute);

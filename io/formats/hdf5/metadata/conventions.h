// The conventions whose attributes cannot simply be copied. rules.c says which name is whose.
#pragma once

#include "io/formats/hdf5/metadata/attribute.h"

// Writes a twin's attributes, each by its rule.
void rules_apply(const Attribute *owner);

// HDF5 dimension scales and labels. The result's scales are placed before any copy.
void scales_follow(const Attribute *result);
void scales_carry_list(const Attribute *attribute);
void scales_carry_labels(const Attribute *attribute);
void scales_carry_netcdf_ids(const Attribute *attribute);
// Tells each scale what it is attached to, once all attachments are known.
void scales_finish(const Attribute *scale);

// NeXus and Data Exchange. The result's axes are placed before any copy.
void nexus_follow(const Attribute *result);
void nexus_carry_plot(const Attribute *attribute);
void nexus_carry_default(const Attribute *attribute);
void nexus_carry_target(const Attribute *attribute);
void nexus_carry_axis_number(const Attribute *attribute);

// MATLAB_class and MATLAB_fields.
void matlab_carry_class(const Attribute *attribute);
void matlab_carry_fields(const Attribute *attribute);

// element_size_um.
void spacing_carry(const Attribute *attribute);

// output.copy.
void copies_place(Carry *carry);
// Copies one object, and what it holds, to a path of the output.
void copy_place(Carry *carry, hid_t source, const char *path);
// Fills a copied dataset of references, once all that they can point at is placed.
void copy_finish(Carry *carry, const Twin *twin, hid_t target);

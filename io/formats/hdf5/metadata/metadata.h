// Carries the metadata of an HDF5 input over into its output: attributes, axes, and the objects
// that the job asks to copy. docs/metadata.md says what is kept. The HDF5 writer calls this on one
// rank's main thread, when it creates the file, and nothing here is collective.
#pragma once

#include "core/error.h"
#include "core/warnings.h"
#include "io/array/output_spec.h"

#include <hdf5.h>

typedef struct Metadata Metadata;

// Opens the input file, and refuses a `copy` or `follow` that cannot be honoured. All the arrays
// come of datasets in that one file, and must outlive the result.
Metadata *metadata_open(const ArraySpec *arrays, int count, Error *error);
// Accepts NULL.
void metadata_close(Metadata *metadata);

// The user block that the output starts with. Its size is 0 or one that HDF5 accepts.
const void *metadata_user_block(const Metadata *metadata, int64_t *size);

// The bool or enum type to create an array's dataset with, in this machine's byte order, or
// H5I_INVALID_HID after a failure. The caller closes it.
hid_t metadata_label_type(const Metadata *metadata, const ArraySpec *array);

// Whether the output must record the whole model of its axes. Otherwise the input's own attributes
// say all that is known of them, and the output gains no others.
bool metadata_needs_axes(const Metadata *metadata, const ArraySpec *array);

// Writes attributes, scales and copies around the arrays' datasets, which must exist.
bool metadata_write(Metadata *metadata, hid_t file, Warnings *warnings, Error *error);

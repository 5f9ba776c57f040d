// What every user of HDF5 needs: causes for messages, types and shapes. HDF5 is not built to be
// called from several threads, so all of this is for the main thread.
#pragma once

#include "core/dataset.h"
#include "core/memory.h"

#include <hdf5.h>

// Why the last HDF5 call failed, in a few words. Any further HDF5 call, a close too, forgets it.
Text hdf5_cause(void);

// Closes an identifier of any kind, and accepts an invalid one. It is for what was only read: the
// close of anything written must be checked.
void hdf5_release(hid_t id);

// In this machine's byte order. It belongs to the library: do not close it. Only DTYPE_F16 can
// give H5I_INVALID_HID, when memory runs out.
hid_t hdf5_type_of(DType type);

// False for a type that holds no voxels.
bool hdf5_classify_type(hid_t stored, DType *type, LabelKind *label);

// For any type: "uint16", "bool", "enum of uint8", "compound", "string".
Text hdf5_type_name(hid_t stored);

// The last `rank` of six numbers, as HDF5 takes them.
void hdf5_dims(const int64_t values[AXES], int rank, hsize_t *dims);

// A dataspace of `rank` axes that is as large as `box`.
hid_t hdf5_space_of_box(const Box *box, int rank);

// Selects `box` in a dataspace of `rank` axes.
bool hdf5_select_box(hid_t space, int rank, const Box *box);

// A chunk as it is stored, which takes `bytes`, and the mask of the filters that it skipped.
bool hdf5_read_chunk(hid_t dataset, const hsize_t *corner, void *stored, int64_t bytes,
                     uint32_t *skipped);

// An object's path with one slash before each part, in the arena.
const char *hdf5_normalise(const char *path, Arena *arena, Error *error);

// Tells objects apart across the files that external links reach.
typedef struct {
    uint64_t file;
    hobj_ref_t address;
} Identity;

bool object_identify(hid_t object, Identity *identity);

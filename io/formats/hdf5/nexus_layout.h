// Reads the several ways in which NeXus and Data Exchange name a dataset's axes. The code that
// reads axes and that carries metadata calls this, on the main thread. Only a lack of memory sets
// an error.
#pragma once

#include "io/formats/hdf5/value.h"

// The names in the attribute `axes` of a group or a dataset, for a dataset of `rank` axes. It is a
// list, or one text such as "y:x", "y,x", "y;x", "y x", "(y,x)" or "[y][x]". An axis without a
// dataset is "." or empty.
Texts nexus_listed_axes(hid_t object, int rank, Arena *arena, Error *error);

// Opens the dataset that a group plots: the one that its attribute `signal` names, or else the one
// whose own `signal` is 1. Returns H5I_INVALID_HID if there is none.
hid_t nexus_signal_open(hid_t group, Arena *arena, Error *error);

// A small whole number in an attribute, where old files may have it as a text. 0 if there is none.
int nexus_number(hid_t object, const char *name, Arena *arena, Error *error);

// In the oldest files, an axis dataset has the number of its axis in the attribute `axis`.
typedef struct NumberedAxis {
    const char *name;
    int dimension; // From 0, for the dataset's first axis.
    bool is_primary;
    struct NumberedAxis *next;
} NumberedAxis;

// Such members of a group, for a signal of these lengths. Writers count from 1 at either end of the
// shape. It is taken to be the first axis, unless the lengths fit better from the last.
NumberedAxis *nexus_numbered_axes(hid_t group, const int64_t *lengths, int rank, Arena *arena,
                                  Error *error);

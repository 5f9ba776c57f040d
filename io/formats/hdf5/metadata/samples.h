// Says where the voxels of an output axis lie along the input's, and works out the values that an
// axis dataset has there. follow.c calls this. It is plain arithmetic, for any thread.
//
// Values are long doubles, which hold every 64-bit integer, such as a time in nanoseconds.
#pragma once

#include "core/lineage.h"

// Where the entries of a moved dataset lie among those of the original.
typedef struct {
    AxisOrigin origin;
    int64_t count, source_count;
} AxisSamples;

// The entry that a sample falls on, or -1 if it lies between two or outside them all.
int64_t sample_entry(const AxisSamples *samples, int64_t index);

// Whether every sample falls on an entry, so that nothing needs to be interpolated.
bool samples_are_entries(const AxisSamples *samples);

bool samples_equal(const AxisSamples *a, const AxisSamples *b);
bool samples_are_unchanged(const AxisSamples *samples);

// Turns samples of bins into those of the bins' edges, which are one more.
void samples_take_edges(AxisSamples *samples);

// The values of an axis at its samples.
typedef struct {
    const long double *known; // One for each entry of the original.
    bool are_integers;        // The original's type is an integer.
    long double *moved;       // Room for one for each sample.
    bool are_whole;           // Set if the type is an integer, and no moved value has a fraction.
} AxisValues;

// Fills `moved`. A sample that falls on an entry gets exactly its value. Returns NULL, or else the
// reason why the other samples have no true value.
const char *samples_interpolate(const AxisSamples *samples, AxisValues *values);

// Whether `stored`, which is `moved` as some type holds it, still gives each sample its own value.
bool samples_survive(const AxisSamples *samples, const AxisValues *values,
                     const long double *stored);

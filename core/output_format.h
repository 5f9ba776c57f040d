// The formats that an output may have, and what each can hold. This is plain data, so that a job
// can be checked and planned without io/formats, which has the code that writes them.
#pragma once

#include "core/dataset.h"

// All but the last are in the order of the values of output.format.
typedef enum {
    FORMAT_HDF5,
    FORMAT_TIFF,
    FORMAT_OME_TIFF,
    FORMAT_ZARR,
    FORMAT_OME_ZARR,
    FORMAT_MRC,
    FORMAT_RAW,
    FORMAT_TIFF_SLICES, // "tiff", with {index} in the output's name.
    OUTPUT_FORMAT_COUNT
} OutputFormat;
#define OUTPUT_FORMAT_NAMES "hdf5", "tiff", "ome-tiff", "zarr", "ome-zarr", "mrc", "raw"

// A set of formats, types or compressions has one bit for each member.
#define SET_OF(member) (1U << (member))

typedef struct {
    const char *title;      // For messages, such as "OME-Zarr".
    const char *endings[2]; // Of the names that call for it. The unused ones are NULL.
    bool is_folder;
    unsigned types;            // The set that it can hold.
    int least_axes, most_axes; // Of a result that it can hold.
    unsigned compressions;     // The set that it can hold, besides none.
    Compression usual_compression;
} FormatTraits;

const FormatTraits *format_traits(OutputFormat format);

// The format with the longest ending that `name` has, in any letter case, or else HDF5. It never
// gives FORMAT_TIFF_SLICES.
OutputFormat output_format_of_name(const char *name);

// If `name` ends like a well-known format that volproc does not write, that format's title.
// Otherwise NULL.
const char *unwritten_format_of_name(const char *name);

#include "core/output_format.h"

#include "core/path.h"

#include <string.h>

#define ALL_TYPES (SET_OF(DTYPE_COUNT) - 1)
#define GZIP_AND_ZSTD (SET_OF(COMPRESSION_GZIP) | SET_OF(COMPRESSION_ZSTD))

static const FormatTraits TRAITS[OUTPUT_FORMAT_COUNT] = {
    [FORMAT_HDF5] = {"HDF5", .types = ALL_TYPES, .most_axes = AXES,
                     .compressions = GZIP_AND_ZSTD | SET_OF(COMPRESSION_BITSHUFFLE_LZ4)},

    [FORMAT_TIFF] = {"TIFF", .endings = {".tif", ".tiff"}, .types = ALL_TYPES, .least_axes = 2,
                     .most_axes = AXES, .compressions = GZIP_AND_ZSTD},

    [FORMAT_OME_TIFF] = {"OME-TIFF", .endings = {".ome.tif", ".ome.tiff"},
                         .types = ALL_TYPES &
                                  ~(SET_OF(DTYPE_U64) | SET_OF(DTYPE_I64) | SET_OF(DTYPE_F16)),
                         .least_axes = 2, .most_axes = AXES, .compressions = GZIP_AND_ZSTD},

    [FORMAT_TIFF_SLICES] = {"a folder of TIFF slices", .is_folder = true, .types = ALL_TYPES,
                            .least_axes = 3, .most_axes = AXES, .compressions = GZIP_AND_ZSTD},

    [FORMAT_ZARR] = {"Zarr", .endings = {".zarr"}, .is_folder = true, .types = ALL_TYPES,
                     .most_axes = AXES, .compressions = GZIP_AND_ZSTD,
                     .usual_compression = COMPRESSION_ZSTD},

    [FORMAT_OME_ZARR] = {"OME-Zarr", .endings = {".ome.zarr"}, .is_folder = true,
                         .types = ALL_TYPES, .least_axes = 2, .most_axes = 5,
                         .compressions = GZIP_AND_ZSTD, .usual_compression = COMPRESSION_ZSTD},

    [FORMAT_MRC] = {"MRC", .endings = {".mrc"},
                    .types = SET_OF(DTYPE_I8) | SET_OF(DTYPE_U16) | SET_OF(DTYPE_I16) |
                             SET_OF(DTYPE_F16) | SET_OF(DTYPE_F32),
                    .least_axes = 2, .most_axes = 4},

    [FORMAT_RAW] = {"a raw file", .endings = {".raw"}, .types = ALL_TYPES, .most_axes = AXES},
};

static const struct {
    const char *ending, *title;
} UNWRITTEN[] = {
    {".nii", "NIfTI"},
    {".nii.gz", "NIfTI"},
    {".nrrd", "NRRD"},
    {".n5", "N5"},
    {".npy", "NumPy"},
    {".npz", "NumPy"},
    {".png", "PNG"},
    {".jpg", "JPEG"},
    {".jpeg", "JPEG"},
    {".czi", "CZI"},
    {".nd2", "ND2"},
    {".dcm", "DICOM"},
    {".csv", "CSV"},
    {".tsv", "TSV"},
    {".txt", "text"},
    {".jp2", "JPEG 2000"},
    {".lif", "LIF"},
    {".edf", "EDF"},
    {".mha", "MetaImage"},
    {".mhd", "MetaImage"},
    {".zarr.zip", "zipped Zarr"},
    {".btf", "TIFF as .btf"},
    {".tf8", "TIFF as .tf8"},
    {".mrcs", "MRC as .mrcs"},
    {".map", "MRC as .map"},
    {".rec", "MRC as .rec"},
    {".st", "MRC as .st"},
    {".ali", "MRC as .ali"},
};

const FormatTraits *format_traits(OutputFormat format) {
    return &TRAITS[format];
}

OutputFormat output_format_of_name(const char *name) {
    Path trimmed = path_trimmed(name); // A folder's name may be followed by slashes.
    OutputFormat found = FORMAT_HDF5;
    size_t longest = 0;
    for (int format = 0; format < OUTPUT_FORMAT_COUNT; format++)
        for (int i = 0; i < COUNT_OF(TRAITS[format].endings); i++) {
            const char *ending = TRAITS[format].endings[i];
            if (ending && strlen(ending) > longest && path_has_ending(trimmed.text, ending)) {
                found = (OutputFormat)format;
                longest = strlen(ending);
            }
        }
    return found;
}

const char *unwritten_format_of_name(const char *name) {
    Path trimmed = path_trimmed(name);
    for (int i = 0; i < COUNT_OF(UNWRITTEN); i++)
        if (path_has_ending(trimmed.text, UNWRITTEN[i].ending))
            return UNWRITTEN[i].title;
    return NULL;
}

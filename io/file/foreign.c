#include "io/file/foreign.h"

#include "core/path.h"
#include "io/file/peek.h"

#include <string.h>
#include <unistd.h>

#define BIO_FORMATS "convert it to OME-Zarr with bioformats2raw, or to OME-TIFF with bfconvert"
#define NIBABEL "load it with Python's nibabel, and save it as TIFF or HDF5"
#define SIGNATURE(text) .signature = (text), .length = sizeof(text) - 1

typedef struct {
    const char *title, *remedy;
    const char *signature; // Its bytes lie at `offset`.
    size_t length, offset;
    const char *ending; // If it is not NULL, the name must have it too.
} ForeignFormat;

// The first that fits counts.
static const ForeignFormat FOREIGN_FORMATS[] = {
    {"a NIfTI file", NIBABEL, SIGNATURE("n+1\0"), .offset = 344},
    {"a NIfTI header", NIBABEL, SIGNATURE("ni1\0"), .offset = 344},
    {"a NIfTI file", NIBABEL, SIGNATURE("n+2\0"), .offset = 4},
    {"a NIfTI header", NIBABEL, SIGNATURE("ni2\0"), .offset = 4},
    {"a gzipped NIfTI file", NIBABEL, SIGNATURE("\x1f\x8b"), .ending = ".nii.gz"},
    {"a gzipped file", "unpack it with gunzip", SIGNATURE("\x1f\x8b")},
    {"a Zeiss CZI file", BIO_FORMATS, SIGNATURE("ZISRAWFILE")},
    {"a Nikon ND2 file", BIO_FORMATS, SIGNATURE("\xda\xce\xbe\x0a")},
    {"a Nikon ND2 file", BIO_FORMATS, SIGNATURE("jP  "), .offset = 4, .ending = ".nd2"},
    {"a Leica LIF file", BIO_FORMATS, SIGNATURE("\x70\0\0\0"), .ending = ".lif"},
    {"a DICOM file", BIO_FORMATS, SIGNATURE("DICM"), .offset = 128},
    {"an HDF4 file", "convert it with h4toh5", SIGNATURE("\x0e\x03\x13\x01")},
    {"a classic netCDF file", "convert it with nccopy -k nc4", SIGNATURE("CDF\x01")},
    {"a classic netCDF file", "convert it with nccopy -k nc4", SIGNATURE("CDF\x02")},
    {"a classic netCDF file", "convert it with nccopy -k nc4", SIGNATURE("CDF\x05")},
    {"an NRRD file", "load it with Python's pynrrd, and save it as TIFF or HDF5",
     SIGNATURE("NRRD000")},
    {"a NumPy .npy file", "save the array with h5py, or give the input its shape, dtype and offset",
     SIGNATURE("\x93NUMPY")},
    {"a MAT-file older than version 7.3", "in MATLAB, save it with -v7.3", SIGNATURE("MATLAB 5.0")},
    {"a zip archive", "unpack it", SIGNATURE("PK\x03\x04")},
    {"a PNG image", "convert it to TIFF", SIGNATURE("\x89PNG")},
    {"a JPEG image", "convert it to TIFF", SIGNATURE("\xff\xd8\xff")},
};

static const ForeignFormat N5 = {"an N5 container",
                                 .remedy = "convert it to Zarr with tensorstore"};

static const ForeignFormat *identify_file(const FileHead *head) {
    for (int i = 0; i < COUNT_OF(FOREIGN_FORMATS); i++) {
        const ForeignFormat *format = &FOREIGN_FORMATS[i];
        if (format->offset + format->length <= head->size &&
            memcmp(head->bytes + format->offset, format->signature, format->length) == 0 &&
            (!format->ending || path_has_ending(head->path, format->ending)))
            return format;
    }
    return NULL;
}

static bool is_n5(const char *folder) {
    return path_has_ending(path_trimmed(folder).text, ".n5") ||
           access(path_printf("%s/attributes.json", folder).text, F_OK) == 0;
}

bool foreign_refuse(const char *path, Error *error) {
    FileHead head;
    if (!file_head_read(path, &head, error))
        return false;
    const ForeignFormat *format = !head.is_folder ? identify_file(&head) : is_n5(path) ? &N5 : NULL;
    if (format)
        return error_refuse(error, "'%s' is %s, which volproc does not read; %s", path,
                            format->title, format->remedy);
    if (head.is_folder)
        return error_refuse(
            error,
            "'%s' is a folder, but no Zarr store, and it holds no TIFF slices; name "
            "a file in it, or a pattern for its files",
            path);
    return error_refuse(
        error,
        "'%s' is not an HDF5 file, nor TIFF, MRC or a table; convert it first or, if "
        "it holds bare voxels, give the input its shape and dtype",
        path);
}

#include "io/formats/registry.h"

#include "io/array/format_reading.h"
#include "io/file/peek.h"
#include "io/formats/zarr/read/document.h"

#include <fnmatch.h>

// The formats that are known by their content, in the order in which they are asked.
static const Format *const INPUT_FORMATS[] = {
    &format_zarr,
    &format_tiff,
    &format_mrc,
    &format_hdf5,
};

// The formats of files that none of those recognises, by name. Any other file goes to HDF5, which
// says what is wrong with it.
static const struct {
    const char *pattern;
    const Format *format;
} NAMED_FORMATS[] = {
    {"*.@(csv|tsv|txt)", &format_table},
    {"*.@(mrc|mrcs|map|rec|st|ali)", &format_mrc},
    {"*.raw", &format_raw_input},
};

static const Format *const OUTPUT_FORMATS[OUTPUT_FORMAT_COUNT] = {
    [FORMAT_HDF5] = &format_hdf5,         [FORMAT_TIFF] = &format_tiff,
    [FORMAT_OME_TIFF] = &format_ome_tiff, [FORMAT_TIFF_SLICES] = &format_tiff_slices,
    [FORMAT_ZARR] = &format_zarr,         [FORMAT_MRC] = &format_mrc,
    [FORMAT_RAW] = &format_raw,           [FORMAT_OME_ZARR] = &format_ome_zarr,
};

bool formats_start(Error *error) {
    document_watch_allocations();
    (void)libtiff_set_handlers(NULL);
    return hdf5_start(error);
}

bool formats_borrow(HostHandlers *handlers, Error *error) {
    handlers->libtiff = libtiff_set_handlers(NULL);
    return hdf5_borrow(&handlers->hdf5, error);
}

void formats_give_back(const HostHandlers *handlers) {
    hdf5_give_back(&handlers->hdf5);
    (void)libtiff_set_handlers(&handlers->libtiff);
}

const Format *format_of_input(const char *path, Error *error) {
    FileHead head;
    if (!file_head_read(path, &head, error))
        return NULL;
    for (int i = 0; i < COUNT_OF(INPUT_FORMATS); i++) {
        bool is_claimed = INPUT_FORMATS[i]->reading->recognises(&head, error);
        if (error->status != STATUS_DONE)
            return NULL;
        if (is_claimed)
            return INPUT_FORMATS[i];
    }
    for (int i = 0; i < COUNT_OF(NAMED_FORMATS); i++)
        if (fnmatch(NAMED_FORMATS[i].pattern, path, FNM_EXTMATCH | FNM_CASEFOLD) == 0)
            return NAMED_FORMATS[i].format;
    return &format_hdf5;
}

const Format *format_of_output(OutputFormat format) {
    return OUTPUT_FORMATS[format];
}

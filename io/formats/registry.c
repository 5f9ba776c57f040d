#include "io/formats/registry.h"

#include "io/array/format_reading.h"
#include "io/formats/hdf5/library.h"

// The formats that an input may have, in the order in which they are asked. The last is the
// default.
static const Format *const INPUT_FORMATS[] = {
    &format_zarr,
    &format_tiff,
    &format_hdf5,
};

static const Format *const OUTPUT_FORMATS[OUTPUT_FORMAT_COUNT] = {
    [FORMAT_HDF5] = &format_hdf5,
    [FORMAT_RAW] = &format_raw,
};

bool formats_start(Error *error) {
    return hdf5_start(error);
}

const Format *format_of_input(const char *path) {
    for (int i = 0; i < COUNT_OF(INPUT_FORMATS); i++) {
        const FormatReading *reading = INPUT_FORMATS[i]->reading;
        if (reading->recognises && reading->recognises(path))
            return INPUT_FORMATS[i];
    }
    return INPUT_FORMATS[COUNT_OF(INPUT_FORMATS) - 1];
}

const Format *format_of_output(OutputFormat format) {
    return OUTPUT_FORMATS[format];
}

#include "io/formats/registry.h"

#include "io/array/format_reading.h"
#include "io/formats/hdf5/library.h"

// The formats that an input may have, in the order in which they are asked. The last is the
// default.
static const Format *const INPUT_FORMATS[] = {
    &format_hdf5,
};

bool formats_start(Error *error) {
    return hdf5_start(error);
}

const Format *format_of_input(const char *path) {
    const Format *const *format = INPUT_FORMATS;
    while ((*format)->reading->recognises && !(*format)->reading->recognises(path))
        format++;
    return *format;
}

#include "io/formats/registry.h"

#include "io/formats/hdf5/library.h"

bool formats_start(Error *error) {
    return hdf5_start(error);
}

const Format *format_of_input(const char *path) {
    (void)path;
    return &format_hdf5;
}

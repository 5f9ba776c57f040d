#include "io/array/reader.h"

#include "io/formats/hdf5/input_driver.h"
#include "io/formats/hdf5/value.h"

const char *provenance_read_job(ReadContext *context, const char *file, const char *dataset,
                                Arena *arena, Error *error) {
    (void)context;
    Error not_an_output = {0};
    hid_t handle = hdf5_open_to_read(file, &not_an_output);
    hid_t object = handle < 0 ? handle : H5Oopen(handle, dataset, H5P_DEFAULT);
    const char *text = object < 0 ? NULL : attribute_text(object, "volproc_job", arena, error);
    hdf5_release(object);
    hdf5_release(handle);
    return input_driver_check(true, error) ? text : NULL;
}

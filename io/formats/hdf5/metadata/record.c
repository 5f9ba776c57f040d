#include "io/formats/hdf5/metadata/record.h"

#include "core/version.h"
#include "io/formats/hdf5/axis_attributes.h"

#include <string.h>

bool record_input_is_hdf5(const MetadataSpec *spec) {
    return spec && strcmp(spec->input->format, "hdf5") == 0;
}

hid_t record_bool_type(void) {
    hid_t type = H5Tenum_create(H5T_NATIVE_INT8);
    if (type >= 0 && H5Tenum_insert(type, "FALSE", &(int8_t){0}) >= 0 &&
        H5Tenum_insert(type, "TRUE", &(int8_t){1}) >= 0)
        return type;
    hdf5_release(type);
    return H5I_INVALID_HID;
}

bool record_write(hid_t dataset, const ArraySpec *array, bool with_axes, Error *error) {
    const char *version = VOLPROC_VERSION;
    Text cause;
    return (attribute_write_texts(dataset, "volproc_job", &array->metadata->job_text, 0, &cause) &&
            attribute_write_texts(dataset, "volproc_version", &version, 0, &cause) &&
            (!with_axes ||
             axis_attributes_write(dataset, array->shape.rank, &array->axes, &cause))) ||
           error_fail(error, "cannot write the metadata of %s: %s", array->dataset, cause.text);
}

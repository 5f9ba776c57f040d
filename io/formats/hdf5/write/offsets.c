#include "io/formats/hdf5/write/offsets.h"

#include "io/formats/hdf5/input_driver.h"
#include "io/formats/hdf5/util.h"

static bool find_offset(hid_t root, const ArraySpec *array, int64_t *offset) {
    hid_t dataset = H5Dopen2(root, array->dataset, H5P_DEFAULT);
    *offset = dataset < 0 ? -1 : (int64_t)H5Dget_offset(dataset);
    hdf5_release(dataset);
    return *offset >= 0;
}

bool hdf5_find_offsets(const ArrayFile *file, int64_t *offsets, Error *error) {
    const OutputSpec *output = file->output;
    hid_t root = H5Fopen(file->path.text, H5F_ACC_RDONLY, input_driver_access());
    bool found = root >= 0;
    for (int i = 0; found && i < output->array_count; i++)
        found = find_offset(root, &output->arrays[i], &offsets[i]);
    hdf5_release(root);
    return input_driver_check(found || error_refuse(error,
                                                    "'%s' is damaged; remove '%s*' to start again",
                                                    file->path.text, file->path.text),
                              error);
}

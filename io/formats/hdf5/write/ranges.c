#include "io/formats/hdf5/write/ranges.h"

#include "io/file/file.h"
#include "io/formats/hdf5/util.h"
#include "io/formats/hdf5/write/output_driver.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

static const UsedRange *ranges_of(const ArraySpec *array) {
    return array->metadata ? array->metadata->ranges : NULL;
}

// It is a list of pairs, which h5py shows as a table. netCDF passes over such a type, but cannot
// open a file with an attribute of two axes. A partial output of release 0.1.0 has none yet.
static bool table_write(hid_t dataset, const double *bounds, hsize_t rows, const char *name,
                        Error *error) {
    hid_t space = H5Screate_simple(1, &rows, NULL);
    hid_t pair = H5Tarray_create2(H5T_NATIVE_DOUBLE, 1, (hsize_t[]){2});
    hid_t attribute =
        H5Aexists(dataset, RANGES_ATTRIBUTE) > 0
            ? H5Aopen(dataset, RANGES_ATTRIBUTE, H5P_DEFAULT)
            : H5Acreate2(dataset, RANGES_ATTRIBUTE, pair, space, H5P_DEFAULT, H5P_DEFAULT);
    bool written = attribute >= 0 && H5Awrite(attribute, pair, bounds) >= 0;
    bool ok = (written && H5Aclose(attribute) >= 0) ||
              error_fail(error, "cannot write the metadata of %s: %s", name, hdf5_cause().text);
    if (!written)
        hdf5_release(attribute);
    hdf5_release(pair);
    hdf5_release(space);
    return ok;
}

bool ranges_write(hid_t dataset, const ArraySpec *array, Error *error) {
    size_t rows = 0;
    for (const UsedRange *range = ranges_of(array); range; range = range->next)
        rows++;
    if (rows == 0)
        return true;
    double *bounds = memory_new(2 * rows, sizeof *bounds, error), *row = bounds;
    for (const UsedRange *range = ranges_of(array); bounds && range; range = range->next, row += 2)
        memcpy(row, range->bound, sizeof range->bound);
    bool ok = bounds && table_write(dataset, bounds, rows, array->dataset, error);
    free(bounds);
    return ok;
}

static bool write_to_arrays(const OutputSpec *output, OutputDriver *driver, Error *error) {
    hid_t root = output_driver_open(driver, error);
    bool ok = root >= 0;
    for (int i = 0; ok && i < output->array_count; i++) {
        hid_t dataset = H5Dopen2(root, output->arrays[i].dataset, H5P_DEFAULT);
        ok = dataset >= 0 ? ranges_write(dataset, &output->arrays[i], error)
                          : output_driver_fail(driver, error);
        ok = (dataset < 0 || H5Dclose(dataset) >= 0 || output_driver_fail(driver, error)) && ok;
    }
    return output_driver_close(driver, root, ok, error);
}

bool hdf5_record_ranges(const ArrayFile *file, Error *error) {
    if (!ranges_of(&file->array))
        return true;
    bool ok = true;
    if (file->ranks->rank == 0) {
        const char *path = file->path.text;
        OutputDriver driver = {.descriptor = file_open(path, O_RDWR, error), .path = path};
        ok = driver.descriptor >= 0 && write_to_arrays(file->output, &driver, error) &&
             file_sync(driver.descriptor, path, error);
        ok = file_close(driver.descriptor, ok, path, error);
    }
    return ranks_agree(file->ranks, ok, error);
}

#include "io/formats/hdf5/write/header.h"

#include "io/file/stripes.h"
#include "io/file/transfer.h"
#include "io/formats/hdf5/filters.h"
#include "io/formats/hdf5/input_driver.h"
#include "io/formats/hdf5/metadata/metadata.h"
#include "io/formats/hdf5/util.h"
#include "io/formats/hdf5/write/collective.h"
#include "io/formats/hdf5/write/driver.h"
#include "io/formats/hdf5/write/hints.h"
#include "io/resume/partial_files.h"

#include <fcntl.h>
#include <sys/stat.h>

// The file's real stripe, or else the one that the hints ask for, or else the file system's block.
// The block size is what GPFS stripes by, but Lustre gives a transfer size there.
static int64_t find_stripe_bytes(const WriterSpec *spec, const Array *array, int file) {
    struct stat status;
    int64_t bytes = stripes_of(array->path.text, array_bytes(array)).bytes;
    if (bytes <= 0)
        bytes = hints_stripe_bytes(spec);
    if (bytes <= 0 && fstat(file, &status) == 0)
        bytes = status.st_blksize;
    return bytes;
}

// Voxels start on a stripe, or on less where that would waste much.
static int64_t choose_alignment(const WriterSpec *spec, const Array *array, int file) {
    int64_t stripe = find_stripe_bytes(spec, array, file);
    int64_t affordable = array_bytes(array) / 8;
    if (stripe > 0 && stripe <= affordable)
        return stripe;
    return affordable >= 4096 ? 4096 : 8;
}

static bool set_filters(hid_t creation, const Storage *storage) {
    unsigned level = (unsigned)storage->level;
    if (storage->shuffle && H5Pset_shuffle(creation) < 0)
        return false;
    if (storage->compression == COMPRESSION_GZIP)
        return H5Pset_deflate(creation, level < 9 ? level : 9) >= 0;
    return storage->compression == COMPRESSION_NONE ||
           H5Pset_filter(creation, FILTER_ZSTD, H5Z_FLAG_OPTIONAL, 1, &level) >= 0;
}

static bool set_storage(hid_t creation, const Array *array) {
    hsize_t chunk[AXES];
    hdf5_dims(array->storage.chunk, array->shape.rank, chunk);
    if (array->storage.chunked && (H5Pset_chunk(creation, array->shape.rank, chunk) < 0 ||
                                   !set_filters(creation, &array->storage)))
        return false;
    return H5Pset_obj_track_times(creation, false) >= 0 &&
           (array_appends(array) || (H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY) >= 0 &&
                                     H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER) >= 0));
}

static hid_t stored_type(const Array *array, const Metadata *metadata) {
    hid_t label = metadata ? metadata_label_type(metadata) : H5I_INVALID_HID;
    return label >= 0 ? label : hdf5_type_of(array->type);
}

static hid_t create_dataset(const WriterSpec *spec, const Array *array, const Metadata *metadata,
                            hid_t file, Error *error) {
    hsize_t lengths[AXES];
    hdf5_dims(array->shape.length, array->shape.rank, lengths);
    hid_t space = H5Screate_simple(array->shape.rank, lengths, NULL);
    hid_t link = H5Pcreate(H5P_LINK_CREATE), creation = H5Pcreate(H5P_DATASET_CREATE);
    hid_t dataset = H5I_INVALID_HID;
    if (space >= 0 && link >= 0 && creation >= 0 &&
        H5Pset_create_intermediate_group(link, 1) >= 0 && set_storage(creation, array))
        dataset = H5Dcreate2(file, spec->dataset, stored_type(array, metadata), space, link,
                             creation, H5P_DEFAULT);
    if (dataset < 0)
        error_set(error, STATUS_REFUSED, "cannot create the dataset '%s' in '%s': %s",
                  spec->dataset, spec->file, hdf5_cause().text);
    hdf5_release(creation);
    hdf5_release(link);
    hdf5_release(space);
    return dataset;
}

static bool add_dataset(const WriterSpec *spec, const Array *array, const Metadata *metadata,
                        Driver *driver, hid_t file, int64_t *offset, Error *error) {
    bool is_contiguous = !array->storage.chunked;
    driver->alignment = is_contiguous ? choose_alignment(spec, array, driver->file) : 0;
    hid_t dataset = create_dataset(spec, array, metadata, file, error);
    driver->alignment = 0;
    if (dataset < 0)
        return false;
    *offset = is_contiguous ? (int64_t)H5Dget_offset(dataset) : 0;
    bool ok = *offset >= 0 || driver_fail(driver, error);
    return (H5Dclose(dataset) >= 0 || driver_fail(driver, error)) && ok;
}

static bool fill_file(const WriterSpec *spec, const Array *array, Metadata *metadata,
                      Driver *driver, int64_t *offset, Warnings *warnings, Error *error) {
    int64_t block_bytes = 0;
    const void *user_block = metadata ? metadata_user_block(metadata, &block_bytes) : NULL;
    hid_t file = driver_create(driver, block_bytes, error);
    if (file < 0)
        return false;
    Error cause = {0};
    bool ok = add_dataset(spec, array, metadata, driver, file, offset, &cause) &&
              (!metadata || metadata_write(metadata, file, spec->dataset, warnings, &cause));
    // A write that the driver kept quiet about comes before whatever HDF5 made of it.
    if (driver_close(driver, file, true, error) && ok)
        return posix_write(driver->file, user_block, block_bytes, 0, driver->path, error);
    error_set(error, cause.status, "%s", cause.message);
    return false;
}

static bool create_file(const WriterSpec *spec, const Array *array, const char *path,
                        int64_t *offset, Warnings *warnings, Error *error) {
    Metadata *metadata = spec->metadata ? metadata_open(spec->metadata, error) : NULL;
    if (spec->metadata && !metadata)
        return input_driver_check(false, error);
    Driver driver = {.file = disk_open(path, O_RDWR | O_CREAT | O_TRUNC, error), .path = path};
    bool ok =
        driver.file >= 0 && fill_file(spec, array, metadata, &driver, offset, warnings, error);
    metadata_close(metadata);
    return input_driver_check(disk_close(driver.file, ok, path, error), error);
}

bool header_create(const WriterSpec *spec, const Array *array, int64_t *offset, Warnings *warnings,
                   Error *error) {
    Path data = partial_data(spec->file), head = partial_head(spec->file);
    if (!disk_remove(data.text, error) ||
        (spec->hint_count > 0 && !collective_create_empty(spec, array, error)))
        return false;
    if (!array_appends(array))
        return create_file(spec, array, data.text, offset, warnings, error);
    if (!create_file(spec, array, head.text, offset, warnings, error) ||
        !disk_sync_path(head.text, error))
        return false;
    *offset = disk_size(head.text, error);
    return error->status == STATUS_DONE && disk_resize_path(data.text, *offset, error);
}

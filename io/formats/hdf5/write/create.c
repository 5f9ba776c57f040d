#include "io/formats/hdf5/write/create.h"

#include "io/file/file.h"
#include "io/file/stripes.h"
#include "io/file/transfer.h"
#include "io/formats/hdf5/filters.h"
#include "io/formats/hdf5/input_driver.h"
#include "io/formats/hdf5/metadata/metadata.h"
#include "io/formats/hdf5/metadata/record.h"
#include "io/formats/hdf5/stored_sign.h"
#include "io/formats/hdf5/util.h"
#include "io/formats/hdf5/write/hints.h"
#include "io/formats/hdf5/write/output_driver.h"
#include "io/formats/hdf5/write/ranges.h"

#include <fcntl.h>
#include <sys/stat.h>

enum {
    // libdeflate has levels up to 12, but HDF5 refuses to note one above zlib's highest.
    HIGHEST_NOTED_GZIP_LEVEL = 9
};

typedef struct {
    const ArrayFile *file;
    bool appended;
    Metadata *metadata; // NULL unless the input is HDF5.
    OutputDriver driver;
    int64_t *offsets; // For each array.
} Creation;

// The file's real stripe, or else the one that the hints ask for, or else the file system's block.
// The block size is what GPFS stripes by, but Lustre gives a transfer size there.
static int64_t find_stripe_bytes(const ArrayFile *file, const ArraySpec *array, int descriptor) {
    struct stat status;
    int64_t bytes = stripes_of(file->path.text, array_bytes(array)).bytes;
    if (bytes <= 0)
        bytes = hints_stripe_bytes(file->output);
    if (bytes <= 0 && fstat(descriptor, &status) == 0)
        bytes = status.st_blksize;
    return bytes;
}

static int64_t choose_alignment(const ArrayFile *file, const ArraySpec *array, int descriptor) {
    return stripes_alignment(find_stripe_bytes(file, array, descriptor), array_bytes(array));
}

static bool set_filters(hid_t properties, const ArraySpec *array) {
    const Storage *storage = &array->storage;
    unsigned level = (unsigned)storage->level;
    if (storage->shuffle && H5Pset_shuffle(properties) < 0)
        return false;
    if (storage->compression == COMPRESSION_GZIP)
        return H5Pset_deflate(properties, (unsigned)min_i64(level, HIGHEST_NOTED_GZIP_LEVEL)) >= 0;
    if (storage->compression == COMPRESSION_BITSHUFFLE_LZ4) {
        Hdf5Filter filter = filter_bitshuffle_lz4((unsigned)dtype_size(array->type));
        return H5Pset_filter(properties, filter.id, H5Z_FLAG_OPTIONAL, BITSHUFFLE_GIVEN,
                             &filter.parameter[BITSHUFFLE_PARAMETERS - BITSHUFFLE_GIVEN]) >= 0;
    }
    return storage->compression == COMPRESSION_NONE ||
           H5Pset_filter(properties, FILTER_ZSTD, H5Z_FLAG_OPTIONAL, 1, &level) >= 0;
}

// Unless chunks are appended, all space is set aside now, and HDF5 must not spend time filling it.
static bool set_storage(hid_t properties, const ArraySpec *array, bool appended) {
    hsize_t chunk[AXES];
    hdf5_dims(array->storage.chunk, array->shape.rank, chunk);
    if (array->storage.chunked &&
        (H5Pset_chunk(properties, array->shape.rank, chunk) < 0 || !set_filters(properties, array)))
        return false;
    return H5Pset_obj_track_times(properties, false) >= 0 &&
           (appended || (H5Pset_alloc_time(properties, H5D_ALLOC_TIME_EARLY) >= 0 &&
                         H5Pset_fill_time(properties, H5D_FILL_TIME_NEVER) >= 0));
}

// The caller closes it.
static hid_t stored_type(const Creation *creation, const ArraySpec *array) {
    const MetadataSpec *spec = array->metadata;
    bool has_labels = spec && spec->keeps_labels && spec->input->label != LABEL_NONE;
    if (has_labels && creation->metadata)
        return metadata_label_type(creation->metadata, array);
    if (has_labels && spec->input->label == LABEL_BOOL)
        return record_bool_type();
    return H5Tcopy(hdf5_type_of(array_stored_type(array)));
}

static hid_t create_dataset(const Creation *creation, const ArraySpec *array, hid_t root,
                            Error *error) {
    hsize_t lengths[AXES];
    hdf5_dims(array->shape.length, array->shape.rank, lengths);
    hid_t space = H5Screate_simple(array->shape.rank, lengths, NULL);
    hid_t link = H5Pcreate(H5P_LINK_CREATE), properties = H5Pcreate(H5P_DATASET_CREATE);
    hid_t type = stored_type(creation, array), dataset = H5I_INVALID_HID;
    if (type >= 0 && space >= 0 && link >= 0 && properties >= 0 &&
        H5Pset_create_intermediate_group(link, 1) >= 0 &&
        set_storage(properties, array, creation->appended))
        dataset = H5Dcreate2(root, array->dataset, type, space, link, properties, H5P_DEFAULT);
    if (dataset < 0)
        error_set(error, STATUS_REFUSED, "cannot create the dataset '%s' in '%s': %s",
                  array->dataset, creation->file->output->file, hdf5_cause().text);
    hdf5_release(type);
    hdf5_release(properties);
    hdf5_release(link);
    hdf5_release(space);
    return dataset;
}

static bool add_dataset(Creation *creation, int index, hid_t root, Error *error) {
    const ArraySpec *array = &creation->file->output->arrays[index];
    OutputDriver *driver = &creation->driver;
    bool is_contiguous = !array->storage.chunked;
    driver->alignment =
        is_contiguous ? choose_alignment(creation->file, array, driver->descriptor) : 0;
    hid_t dataset = create_dataset(creation, array, root, error);
    driver->alignment = 0;
    if (dataset < 0)
        return false;
    creation->offsets[index] = is_contiguous ? (int64_t)H5Dget_offset(dataset) : 0;
    bool ok = creation->offsets[index] >= 0 || output_driver_fail(driver, error);
    bool with_axes = !creation->metadata || metadata_needs_axes(creation->metadata, array);
    ok = ok && (!array->metadata || record_write(dataset, array, with_axes, error)) &&
         ranges_write(dataset, array, error);
    return (H5Dclose(dataset) >= 0 || output_driver_fail(driver, error)) && ok;
}

// This comes last, since what has been carried over may already say how to read the sign.
static bool declare_sign(Creation *creation, const ArraySpec *array, hid_t root, Error *error) {
    hid_t dataset = H5Dopen2(root, array->dataset, H5P_DEFAULT);
    if (dataset < 0)
        return output_driver_fail(&creation->driver, error);
    bool ok = stored_sign_declare(dataset, array_stored_type(array), array->type, error);
    return (H5Dclose(dataset) >= 0 || output_driver_fail(&creation->driver, error)) && ok;
}

static bool add_contents(Creation *creation, hid_t root, Error *error) {
    const OutputSpec *output = creation->file->output;
    bool ok = true;
    for (int i = 0; ok && i < output->array_count; i++)
        ok = add_dataset(creation, i, root, error);
    ok = ok && (!creation->metadata ||
                metadata_write(creation->metadata, root, creation->file->warnings, error));
    for (int i = 0; ok && i < output->array_count; i++)
        ok = declare_sign(creation, &output->arrays[i], root, error);
    return ok;
}

static bool fill_file(Creation *creation, Error *error) {
    OutputDriver *driver = &creation->driver;
    Metadata *metadata = creation->metadata;
    int64_t block_bytes = 0;
    const void *user_block = metadata ? metadata_user_block(metadata, &block_bytes) : NULL;
    hid_t root = output_driver_create(driver, block_bytes, error);
    if (root < 0)
        return false;
    Error cause = {0};
    bool ok = add_contents(creation, root, &cause);
    // The close reports any failed write. That is the true cause of what went wrong after it, so it
    // goes into the error first.
    if (output_driver_close(driver, root, true, error) && ok)
        return transfer_write(driver->descriptor, user_block, block_bytes, 0, driver->path, error);
    error_set(error, cause.status, "%s", cause.message);
    return false;
}

static bool create_file(Creation *creation, const char *path, Error *error) {
    const OutputSpec *output = creation->file->output;
    if (record_input_is_hdf5(output->arrays->metadata) &&
        !(creation->metadata = metadata_open(output->arrays, output->array_count, error)))
        return false;
    int descriptor = file_open(path, O_RDWR | O_CREAT | O_TRUNC, error);
    creation->driver = (OutputDriver){.descriptor = descriptor, .path = path};
    bool ok = descriptor >= 0 && fill_file(creation, error);
    metadata_close(creation->metadata);
    return file_close(descriptor, ok, path, error);
}

static bool check_chunk_size(const ArraySpec *array, Error *error) {
    Encoding encoding = array_encoding(array);
    return !array->storage.chunked || encoding_bound(&encoding) <= UINT32_MAX ||
           error_refuse(error, "a chunk of %s is more than HDF5 1.10 reads; use smaller chunks",
                        size_text(encoding.chunk_bytes).text);
}

bool hdf5_create_output(const ArrayFile *file, bool appended, int64_t *offsets, Error *error) {
    for (int i = 0; i < file->output->array_count; i++)
        if (!check_chunk_size(&file->output->arrays[i], error))
            return false;
    if (!hints_create_file(file, error))
        return false;
    Creation creation = {.file = file, .appended = appended};
    creation.offsets = offsets;
    bool ok = create_file(&creation, appended ? file->head.text : file->path.text, error);
    return input_driver_check(ok, error); // Carrying metadata reads the input.
}

#include "io/formats/hdf5/write/output_driver.h"

#include "core/box.h"
#include "core/memory.h"
#include "io/file/file.h"
#include "io/file/file_error.h"
#include "io/file/transfer.h"
#include "io/formats/hdf5/kept.h"
#include "io/formats/hdf5/util.h"

#if H5_VERSION_GE(1, 13, 0)
#include <H5FDdevelop.h>
#endif

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// An open file, as HDF5 hands it to the functions below. Addresses count from the start of the
// file, including any user block.
typedef struct {
    H5FD_t common;
    OutputDriver *driver;
    int64_t allocated, size;
} DriverFile;

static H5FD_t *open_file(const char *name, unsigned flags, hid_t access, haddr_t largest) {
    (void)flags, (void)largest;
    OutputDriver *const *driver = H5Pget_driver_info(access);
    // HDF5 would open the target of an external link through this driver too, which is refused.
    if (!driver || strcmp(name, (*driver)->path) != 0)
        return NULL;
    int64_t size = lseek((*driver)->descriptor, 0, SEEK_END);
    if (size < 0)
        (void)file_error_write(name, errno, &(*driver)->io_failure);
    DriverFile *file = size < 0 ? NULL : memory_new(1, sizeof *file, &(*driver)->io_failure);
    if (!file)
        return NULL;
    file->driver = *driver;
    file->size = size;
    return &file->common;
}

static herr_t close_file(H5FD_t *file) {
    free(file);
    return 0;
}

// Without features, HDF5 neither gathers allocations nor holds writes back.
static herr_t query_features(const H5FD_t *file, unsigned long *features) {
    (void)file;
    *features = 0;
    return 0;
}

static haddr_t allocate(H5FD_t *common, H5FD_mem_t kind, hid_t transfer, hsize_t bytes) {
    (void)transfer;
    DriverFile *file = (DriverFile *)common;
    const OutputDriver *driver = file->driver;
    bool is_raw = kind == H5FD_MEM_DRAW;
    if (is_raw && driver->placeholder && (int64_t)bytes == driver->chunk_bytes)
        return (haddr_t)driver->chunk_offset;
    int64_t start = round_up(file->allocated, is_raw && driver->alignment ? driver->alignment : 1);
    file->allocated = start + (int64_t)bytes;
    return (haddr_t)start;
}

static haddr_t get_allocated(const H5FD_t *file, H5FD_mem_t kind) {
    (void)kind;
    return (haddr_t)((const DriverFile *)file)->allocated;
}

static herr_t set_allocated(H5FD_t *common, H5FD_mem_t kind, haddr_t end) {
    (void)kind;
    DriverFile *file = (DriverFile *)common;
    file->allocated = max_i64((int64_t)end, file->driver->kept_end);
    return 0;
}

static haddr_t get_size(const H5FD_t *file, H5FD_mem_t kind) {
    (void)kind;
    return (haddr_t)((const DriverFile *)file)->size;
}

static herr_t read_bytes(H5FD_t *common, H5FD_mem_t kind, hid_t transfer, haddr_t address,
                         size_t bytes, void *buffer) {
    (void)kind, (void)transfer;
    DriverFile *file = (DriverFile *)common;
    OutputDriver *driver = file->driver;
    int64_t stored = max_i64(0, min_i64((int64_t)bytes, file->size - (int64_t)address));
    memset((char *)buffer + stored, 0, bytes - (size_t)stored);
    bool ok = transfer_read(driver->descriptor, buffer, stored, (int64_t)address, driver->path,
                            &driver->io_failure);
    return ok ? 0 : -1;
}

static bool overlaps_kept_bytes(const OutputDriver *driver, int64_t offset, int64_t bytes) {
    return offset < driver->kept_end && offset + bytes > driver->kept_start;
}

static herr_t write_bytes(H5FD_t *common, H5FD_mem_t kind, hid_t transfer, haddr_t address,
                          size_t bytes, const void *buffer) {
    (void)kind, (void)transfer;
    DriverFile *file = (DriverFile *)common;
    OutputDriver *driver = file->driver;
    if (buffer == driver->placeholder && (int64_t)bytes == driver->chunk_bytes) {
        void *spare = driver->placeholder;
        driver->placeholder = NULL;
        // The chunk is normally there already. If HDF5 has chosen another place, it is copied.
        if ((int64_t)address == driver->chunk_offset ||
            !transfer_read(driver->descriptor, spare, driver->chunk_bytes, driver->chunk_offset,
                           driver->path, &driver->io_failure))
            return 0;
    }
    if (overlaps_kept_bytes(driver, (int64_t)address, (int64_t)bytes))
        driver->refused_write = true;
    else if (transfer_write(driver->descriptor, buffer, (int64_t)bytes, (int64_t)address,
                            driver->path, &driver->io_failure))
        file->size = max_i64(file->size, (int64_t)(address + bytes));
    return 0;
}

static herr_t fit_size(H5FD_t *common, hid_t transfer, hbool_t closing) {
    (void)transfer, (void)closing;
    DriverFile *file = (DriverFile *)common;
    OutputDriver *driver = file->driver;
    int64_t size = max_i64(file->allocated, driver->kept_end);
    if (file->size != size &&
        file_resize(driver->descriptor, size, driver->path, &driver->io_failure))
        file->size = size;
    return 0;
}

static hid_t driver_id(void) {
    static const H5FD_class_t methods = {
#if H5_VERSION_GE(1, 13, 2)
        .version = H5FD_CLASS_VERSION,
        .value = 511, // From the range that needs no registration. Files do not store it.
#endif
        .name = "volproc",
        .maxaddr = INT64_MAX,
        .fc_degree = H5F_CLOSE_STRONG,
        .fapl_size = sizeof(OutputDriver *),
        .open = open_file,
        .close = close_file,
        .query = query_features,
        .alloc = allocate,
        .get_eoa = get_allocated,
        .set_eoa = set_allocated,
        .get_eof = get_size,
        .read = read_bytes,
        .write = write_bytes,
        .truncate = fit_size,
        .fl_map = H5FD_FLMAP_DICHOTOMY
    };
    static hid_t id = H5I_INVALID_HID;
    if (id < 0)
        hdf5_keep(&id, H5FDregister(&methods));
    return id;
}

// The 1.8 format holds attributes of any size, and nothing may need a library newer than 1.10.
static bool prepare_access(hid_t access, OutputDriver *driver) {
    return access >= 0 && driver_id() >= 0 && H5Pset_driver(access, driver_id(), &driver) >= 0 &&
           H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V110) >= 0;
}

bool output_driver_fail(const OutputDriver *driver, Error *error) {
    if (driver->io_failure.status != STATUS_DONE)
        return error_fail(error, "%s", driver->io_failure.message);
    if (driver->placeholder || driver->refused_write)
        return error_fail(error,
                          "cannot index '%s': HDF5 %d.%d did not write a chunk as it was given",
                          driver->path, H5_VERS_MAJOR, H5_VERS_MINOR);
    return error_fail(error, "cannot write '%s': %s", driver->path, hdf5_cause().text);
}

hid_t output_driver_create(OutputDriver *driver, int64_t user_block_bytes, Error *error) {
    hid_t access = H5Pcreate(H5P_FILE_ACCESS), creation = H5Pcreate(H5P_FILE_CREATE);
    hid_t file = H5I_INVALID_HID;
    if (prepare_access(access, driver) && creation >= 0 &&
        H5Pset_obj_track_times(creation, false) >= 0 &&
        H5Pset_userblock(creation, (hsize_t)user_block_bytes) >= 0)
        file = H5Fcreate(driver->path, H5F_ACC_TRUNC, creation, access);
    if (file < 0)
        (void)output_driver_fail(driver, error);
    hdf5_release(creation);
    hdf5_release(access);
    return file;
}

hid_t output_driver_open(OutputDriver *driver, Error *error) {
    hid_t access = H5Pcreate(H5P_FILE_ACCESS), file = H5I_INVALID_HID;
    if (prepare_access(access, driver))
        file = H5Fopen(driver->path, H5F_ACC_RDWR, access);
    if (file < 0)
        (void)output_driver_fail(driver, error);
    hdf5_release(access);
    return file;
}

bool output_driver_close(OutputDriver *driver, hid_t file, bool ok, Error *error) {
    if (file < 0)
        return false;
    if (H5Fclose(file) >= 0 && driver->io_failure.status == STATUS_DONE && !driver->refused_write)
        return ok;
    return output_driver_fail(driver, error);
}

bool output_driver_adopt_chunk(OutputDriver *driver, hid_t dataset, const hsize_t *corner,
                               int64_t offset, int64_t bytes, void *spare, Error *error) {
    driver->placeholder = spare;
    driver->chunk_offset = offset;
    driver->chunk_bytes = bytes;
    if (H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, corner, (size_t)bytes, spare) < 0)
        driver->placeholder = NULL; // So that the message gives HDF5's own reason.
    else if (!driver->placeholder)
        return true;
    return output_driver_fail(driver, error);
}

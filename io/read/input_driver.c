#include "io/read/input_driver.h"

#include "io/hdf5_util.h"
#include "io/posix_util.h"

#if H5_VERSION_GE(1, 13, 0)
#include <H5FDdevelop.h>
#endif

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    H5FD_t common;
    int descriptor;
    struct stat status;
    haddr_t end;
    char path[];
} OpenFile;

static Error failure;
static bool hides_failures;

// The one read that is noted and not made.
static struct {
    const void *buffer;
    int64_t bytes, address;
} awaited;

static herr_t push_cause(const char *cause) {
    (void)H5Epush2(H5E_DEFAULT, __FILE__, __func__, __LINE__, H5E_ERR_CLS, H5E_IO, H5E_READERROR,
                   "%s", cause);
    return -1;
}

// Without O_NONBLOCK, a link to a pipe would wait for a writer.
static H5FD_t *input_open(const char *name, unsigned flags, hid_t access, haddr_t largest) {
    (void)flags, (void)access, (void)largest;
    OpenFile *file = calloc(1, sizeof *file + strlen(name) + 1);
    int descriptor = file ? open(name, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (descriptor >= 0 && fstat(descriptor, &file->status) == 0) {
        file->descriptor = descriptor;
        memcpy(file->path, name, strlen(name) + 1);
        return &file->common;
    }
    int code = errno;
    if (!posix_leads_nowhere(code)) // HDF5 tries several places for a linked file.
        error_set(&failure, STATUS_FAILED, "cannot open '%s': %s%s", name, strerror(code),
                  code == EMFILE ? "; raise ulimit -n" : "");
    (void)push_cause(strerror(code));
    if (descriptor >= 0)
        (void)close(descriptor);
    free(file);
    return NULL;
}

static herr_t input_close(H5FD_t *file) {
    (void)close(((OpenFile *)file)->descriptor);
    free(file);
    return 0;
}

static int input_compare(const H5FD_t *a, const H5FD_t *b) {
    const struct stat *x = &((const OpenFile *)a)->status, *y = &((const OpenFile *)b)->status;
    if (x->st_dev != y->st_dev)
        return x->st_dev < y->st_dev ? -1 : 1;
    return (x->st_ino > y->st_ino) - (x->st_ino < y->st_ino);
}

// With a POSIX handle, HDF5 also looks for linked files beside the target of a symbolic link.
static herr_t input_features(const H5FD_t *file, unsigned long *features) {
    (void)file;
    *features = H5FD_FEAT_DATA_SIEVE | H5FD_FEAT_POSIX_COMPAT_HANDLE;
    return 0;
}

static herr_t input_handle(H5FD_t *file, hid_t access, void **handle) {
    (void)access;
    *handle = &((OpenFile *)file)->descriptor;
    return 0;
}

static haddr_t input_end(const H5FD_t *file, H5FD_mem_t kind) {
    (void)kind;
    return ((const OpenFile *)file)->end;
}

static herr_t input_set_end(H5FD_t *file, H5FD_mem_t kind, haddr_t end) {
    (void)kind;
    ((OpenFile *)file)->end = end;
    return 0;
}

static haddr_t input_size(const H5FD_t *file, H5FD_mem_t kind) {
    (void)kind;
    return (haddr_t)((const OpenFile *)file)->status.st_size;
}

// HDF5 reads metadata ahead, and expects zeros past the end. Voxels there have been lost.
static herr_t input_read(H5FD_t *common, H5FD_mem_t kind, hid_t transfer, haddr_t address,
                         size_t bytes, void *buffer) {
    (void)transfer;
    const OpenFile *file = (const OpenFile *)common;
    if (address > INT64_MAX / 2)
        return push_cause("an address in it is invalid");
    int64_t offset = (int64_t)address, wanted = (int64_t)bytes;
    if (buffer == awaited.buffer && wanted == awaited.bytes) {
        awaited.address = offset;
        return 0;
    }
    if (kind != H5FD_MEM_DRAW)
        wanted = max_i64(0, min_i64(wanted, file->status.st_size - offset));
    memset((char *)buffer + wanted, 0, bytes - (size_t)wanted);
    if (posix_read(file->descriptor, buffer, wanted, offset, file->path, &failure))
        return 0;
    memset(buffer, 0, bytes);
    return hides_failures && kind == H5FD_MEM_DRAW ? 0 : push_cause(failure.message);
}

static herr_t input_write(H5FD_t *file, H5FD_mem_t kind, hid_t transfer, haddr_t address,
                          size_t bytes, const void *buffer) {
    (void)file, (void)kind, (void)transfer, (void)address, (void)bytes, (void)buffer;
    return push_cause("inputs are never written");
}

hid_t input_driver_access(void) {
    static const H5FD_class_t methods = {
#if H5_VERSION_GE(1, 13, 2)
        .version = H5FD_CLASS_VERSION,
        .value = 510, // From the range that needs no registration.
#endif
        .name = "volproc input",
        .maxaddr = INT64_MAX,
        .fc_degree = H5F_CLOSE_WEAK,
        .open = input_open,
        .close = input_close,
        .cmp = input_compare,
        .query = input_features,
        .get_eoa = input_end,
        .set_eoa = input_set_end,
        .get_eof = input_size,
        .get_handle = input_handle,
        .read = input_read,
        .write = input_write,
        .fl_map = H5FD_FLMAP_DICHOTOMY
    };
    static hid_t kept = H5I_INVALID_HID;
    if (kept >= 0)
        return kept;
    hid_t driver = H5FDregister(&methods), access = H5Pcreate(H5P_FILE_ACCESS);
    if (driver >= 0 && access >= 0 && H5Pset_driver(access, driver, NULL) >= 0)
        kept = access;
    else
        hdf5_release(access);
    return kept;
}

bool input_driver_check(bool ok, Error *error) {
    if (failure.status == STATUS_DONE)
        return ok;
    *error = failure;
    failure = (Error){0};
    return false;
}

void input_driver_hide_failures(bool on) {
    hides_failures = on;
}

bool input_driver_find_chunk(hid_t dataset, const hsize_t *corner, void *buffer, int64_t bytes,
                             uint32_t *skipped, int64_t *address) {
    awaited.buffer = buffer;
    awaited.bytes = bytes;
    awaited.address = NO_ADDRESS;
    bool ok = hdf5_read_chunk(dataset, corner, buffer, bytes, skipped);
    awaited.buffer = NULL;
    *address = awaited.address;
    return ok;
}

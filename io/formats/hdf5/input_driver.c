#include "io/formats/hdf5/input_driver.h"

#include "core/box.h"
#include "io/file/file_error.h"
#include "io/file/input_files.h"
#include "io/file/transfer.h"
#include "io/formats/hdf5/kept.h"
#include "io/formats/hdf5/superblock.h"

#if H5_VERSION_GE(1, 13, 0)
#include <H5FDdevelop.h>
#endif

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// HDF5 reads a simple file's metadata in about ten pieces, which all lie within this many bytes of
// its start. One system call fetches them all.
enum { HEAD_BYTES = 4096 };

typedef struct {
    H5FD_t common;
    int descriptor; // Negative while it is not among the holders.
    struct stat status;
    haddr_t end;
    bool is_swmr; // Its superblock says that a SWMR writer has not closed it.
    bool has_head;
    char head[HEAD_BYTES];
    char path[];
} InputDriverFile;

// HDF5 keeps all sources of a virtual dataset open, so they take turns at a few descriptors.
enum { MOST_DESCRIPTORS = 8 };

// HDF5 shares a file among all who open it, and tells a driver nothing of the call that it serves.
// So this has to belong to the process, as HDF5's own state does. None of it is a setting: it is
// all empty again once the files are closed and the work has ended with input_driver_check().
static struct {
    InputDriverFile *holders[MOST_DESCRIPTORS]; // The files that have a descriptor, oldest first.
    int holder_count;
    Error failure;
    bool hides_failures;
    // The read into this buffer is noted instead of being made.
    const void *intercepted;
    int64_t intercepted_bytes, intercepted_address;
} driver;

static herr_t push_cause(const char *cause) {
    (void)H5Epush2(H5E_DEFAULT, __FILE__, __func__, __LINE__, H5E_ERR_CLS, H5E_IO, H5E_READERROR,
                   "%s", cause);
    return -1;
}

static void drop_descriptor(InputDriverFile *file) {
    if (file->descriptor < 0)
        return;
    (void)close(file->descriptor);
    file->descriptor = -1;
    int kept = 0;
    for (int i = 0; i < driver.holder_count; i++)
        if (driver.holders[i] != file)
            driver.holders[kept++] = driver.holders[i];
    driver.holder_count = kept;
}

// Returns 0 or an error number. Without O_NONBLOCK, a link to a pipe would wait for a writer.
static int take_descriptor(InputDriverFile *file, struct stat *status) {
    if (driver.holder_count == MOST_DESCRIPTORS)
        drop_descriptor(driver.holders[0]);
    file->descriptor = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file->descriptor < 0 || fstat(file->descriptor, status) != 0) {
        int code = errno;
        drop_descriptor(file);
        return code;
    }
    driver.holders[driver.holder_count++] = file;
    return 0;
}

static bool fail_open(const char *path, int code) {
    return error_fail(&driver.failure, "cannot open '%s': %s%s", path, strerror(code),
                      code == EMFILE ? "; raise ulimit -n" : "");
}

static bool regain_descriptor(InputDriverFile *file) {
    if (file->descriptor >= 0)
        return true;
    struct stat now = {0};
    int code = take_descriptor(file, &now);
    if (code != 0)
        return fail_open(file->path, code);
    if (now.st_dev == file->status.st_dev && now.st_ino == file->status.st_ino)
        return true;
    drop_descriptor(file);
    return file_fail_changed(file->path, "replaced", &driver.failure);
}

static H5FD_t *input_open(const char *name, unsigned flags, hid_t access, haddr_t largest) {
    (void)flags, (void)access, (void)largest;
    InputDriverFile *file = calloc(1, sizeof *file + strlen(name) + 1);
    if (file)
        memcpy(file->path, name, strlen(name) + 1);
    int code = file ? take_descriptor(file, &file->status) : ENOMEM;
    if (code == 0)
        return &file->common;
    if (!file_error_is_absent(code)) // HDF5 tries several places for a linked file.
        (void)fail_open(name, code);
    (void)push_cause(strerror(code));
    free(file);
    return NULL;
}

static herr_t input_close(H5FD_t *file) {
    drop_descriptor((InputDriverFile *)file);
    free(file);
    return 0;
}

static int input_compare(const H5FD_t *a, const H5FD_t *b) {
    const struct stat *x = &((const InputDriverFile *)a)->status,
                      *y = &((const InputDriverFile *)b)->status;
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
    *handle = &((InputDriverFile *)file)->descriptor;
    return regain_descriptor((InputDriverFile *)file) ? 0 : push_cause(driver.failure.message);
}

// A SWMR writer adds frames without moving the end that the superblock records. It orders its
// writes so that all it refers to is there, so a file that it left is good to its last byte.
static haddr_t input_end(const H5FD_t *common, H5FD_mem_t kind) {
    (void)kind;
    const InputDriverFile *file = (const InputDriverFile *)common;
    haddr_t size = (haddr_t)file->status.st_size;
    return file->is_swmr && size > file->end ? size : file->end;
}

static herr_t input_set_end(H5FD_t *file, H5FD_mem_t kind, haddr_t end) {
    (void)kind;
    ((InputDriverFile *)file)->end = end;
    return 0;
}

static haddr_t input_size(const H5FD_t *file, H5FD_mem_t kind) {
    (void)kind;
    return (haddr_t)((const InputDriverFile *)file)->status.st_size;
}

static bool read_bytes(InputDriverFile *file, void *buffer, int64_t bytes, int64_t offset) {
    return regain_descriptor(file) &&
           transfer_read(file->descriptor, buffer, bytes, offset, file->path, &driver.failure);
}

static bool read_metadata(InputDriverFile *file, void *buffer, int64_t bytes, int64_t offset) {
    if (offset + bytes > HEAD_BYTES)
        return read_bytes(file, buffer, bytes, offset);
    if (!file->has_head)
        file->has_head = read_bytes(file, file->head, min_i64(HEAD_BYTES, file->status.st_size), 0);
    memcpy(buffer, file->head + offset, (size_t)bytes);
    return file->has_head;
}

// HDF5 reads metadata ahead, and expects zeros past the end of the file. Voxels past the end have
// been lost, so reading those fails.
static herr_t input_read(H5FD_t *common, H5FD_mem_t kind, hid_t transfer, haddr_t address,
                         size_t bytes, void *buffer) {
    (void)transfer;
    InputDriverFile *file = (InputDriverFile *)common;
    if (address > INT64_MAX / 2)
        return push_cause("an address in it is invalid");
    int64_t offset = (int64_t)address, wanted = (int64_t)bytes;
    if (buffer == driver.intercepted && wanted == driver.intercepted_bytes) {
        driver.intercepted_address = offset;
        return 0;
    }
    if (kind != H5FD_MEM_DRAW)
        wanted = max_i64(0, min_i64(wanted, file->status.st_size - offset));
    memset((char *)buffer + wanted, 0, bytes - (size_t)wanted);
    if ((kind == H5FD_MEM_DRAW ? read_bytes : read_metadata)(file, buffer, wanted, offset)) {
        if (kind == H5FD_MEM_SUPER && bytes >= sizeof(Superblock))
            file->is_swmr |= superblock_has_flag(buffer, OPEN_FOR_SWMR_WRITING);
        return 0;
    }
    memset(buffer, 0, bytes);
    return driver.hides_failures && kind == H5FD_MEM_DRAW ? 0 : push_cause(driver.failure.message);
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
    hid_t id = H5FDregister(&methods), access = H5Pcreate(H5P_FILE_ACCESS);
    if (id >= 0 && access >= 0 && H5Pset_driver(access, id, NULL) >= 0)
        hdf5_keep(&kept, access);
    else if (access >= 0)
        (void)H5Pclose(access);
    return kept;
}

bool input_driver_check(bool ok, Error *error) {
    if (driver.failure.status == STATUS_DONE)
        return ok;
    *error = driver.failure;
    driver.failure = (Error){0};
    return false;
}

void input_driver_hide_failures(bool on) {
    driver.hides_failures = on;
}

void input_driver_intercept(void *buffer, int64_t bytes) {
    driver.intercepted = buffer;
    driver.intercepted_bytes = bytes;
    driver.intercepted_address = NO_ADDRESS;
}

int64_t input_driver_end_intercept(void) {
    driver.intercepted = NULL;
    return driver.intercepted_address;
}

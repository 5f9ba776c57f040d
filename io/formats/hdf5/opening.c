#include "io/formats/hdf5/opening.h"

#include "core/path.h"
#include "io/file/cache.h"
#include "io/file/foreign.h"
#include "io/formats/hdf5/input_driver.h"
#include "io/formats/hdf5/util.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

// HDF5 builds a cache for each file that it opens, which takes longer than to describe a dataset.
// Like the input driver's state, this belongs to the process, and is empty between pieces of work.
static struct {
    bool is_reused;
    hid_t file, dataset;
    Path path, dataset_name;
    struct stat status;
} latest = {.file = H5I_INVALID_HID, .dataset = H5I_INVALID_HID};

static void forget_latest(void) {
    hdf5_release(latest.dataset);
    hdf5_release(latest.file);
    latest.file = latest.dataset = H5I_INVALID_HID;
}

void hdf5_reuse_openings(bool is_wanted) {
    forget_latest();
    latest.is_reused = is_wanted;
}

// Unlike the time of modification, that of the last change cannot be set back.
static bool is_latest(const char *path, const struct stat *now) {
    const struct stat *then = &latest.status;
    return latest.file >= 0 && strcmp(path, latest.path.text) == 0 && now->st_dev == then->st_dev &&
           now->st_ino == then->st_ino && now->st_size == then->st_size &&
           now->st_ctim.tv_sec == then->st_ctim.tv_sec &&
           now->st_ctim.tv_nsec == then->st_ctim.tv_nsec;
}

static bool refuse_path(const char *path, Error *error) {
    return error_refuse(error, "cannot open '%s': %s%s", path, strerror(errno),
                        errno == ENOENT && path[0] != '/' ? "; paths start at the working directory"
                                                          : "");
}

static bool check_readable(const char *path, const struct stat *status, Error *error) {
    if (access(path, R_OK) != 0)
        return refuse_path(path, error);
    if (S_ISDIR(status->st_mode))
        return foreign_refuse(path, error);
    return S_ISREG(status->st_mode) ||
           error_refuse(error, "'%s' is a pipe or device, not an HDF5 file", path);
}

static bool refuse_content(const char *path, Error *error) {
    Text cause = hdf5_cause();
    if (strstr(cause.text, "signature not found"))
        return foreign_refuse(path, error);
    if (strstr(cause.text, "truncated"))
        return error_refuse(error, "'%s' is truncated; copy it again, or wait until it is complete",
                            path);
    return error_refuse(error,
                        "cannot open '%s' as HDF5: %s; if a program is still writing it, close it "
                        "there, and otherwise copy it again",
                        path, cause.text);
}

hid_t hdf5_open_with_status(const char *path, struct stat *status, Error *error) {
    cache_forget_name(path); // An earlier job may just have made the file on another node.
    if (stat(path, status) != 0) {
        (void)refuse_path(path, error);
        return H5I_INVALID_HID;
    }
    if (is_latest(path, status) && H5Iinc_ref(latest.file) >= 0)
        return latest.file;
    forget_latest(); // While it is open, HDF5 would serve a changed file from its old cache.
    if (!check_readable(path, status, error))
        return H5I_INVALID_HID;
    hid_t file = H5Fopen(path, H5F_ACC_RDONLY, input_driver_access());
    if (file < 0) {
        (void)refuse_content(path, error);
    } else if (latest.is_reused && H5Iinc_ref(file) >= 0) {
        latest.file = file;
        latest.path = path_printf("%s", path);
        latest.status = *status;
    }
    return file;
}

hid_t hdf5_open_to_read(const char *path, Error *error) {
    struct stat status;
    return hdf5_open_with_status(path, &status, error);
}

void hdf5_offer_dataset(hid_t dataset, const char *name) {
    if (latest.file < 0 || strlen(name) >= sizeof(Path) || H5Iinc_ref(dataset) < 0)
        return;
    hdf5_release(latest.dataset);
    latest.dataset = dataset;
    latest.dataset_name = path_printf("%s", name);
}

hid_t hdf5_take_dataset(const char *name) {
    hid_t dataset = latest.dataset;
    if (dataset < 0 || strcmp(name, latest.dataset_name.text) != 0)
        return H5I_INVALID_HID;
    latest.dataset = H5I_INVALID_HID;
    return dataset;
}

#include "io/file/input_files.h"

#include "core/path.h"
#include "io/file/cache.h"
#include "io/file/file_error.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char CHANGE_REMEDY[] = "once it is complete, run again";

InputFile input_file_describe(const char *path, const struct stat *status) {
    return (InputFile){.path = path,
                       .size = status->st_size,
                       .modified = status->st_mtim,
                       .device = status->st_dev,
                       .inode = status->st_ino,
                       .is_regular = S_ISREG(status->st_mode)};
}

bool file_has_path(const InputFile *file, const char *path, Error *error) {
    struct stat status;
    return (stat(path, &status) == 0 || file_error_stat(path, error)) &&
           file->device == status.st_dev && file->inode == status.st_ino;
}

int file_open_to_read(const InputFile *file, Error *error) {
    int descriptor = open(file->path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        error_set(error, STATUS_FAILED, "cannot open '%s': %s", file->path, strerror(errno));
    return descriptor;
}

bool file_check_unchanged(const InputFile *file, int descriptor, Error *error) {
    struct stat now;
    if (file->size == SIZE_UNWATCHED)
        return true;
    if (descriptor < 0)
        cache_forget_name(file->path);
    if ((descriptor >= 0 ? fstat(descriptor, &now) : stat(file->path, &now)) != 0)
        return error_fail(error, "cannot read '%s' any longer: %s", file->path, strerror(errno));
    InputFile later = input_file_describe(file->path, &now);
    return file_check_same(file, &later, error);
}

bool file_check_same(const InputFile *earlier, const InputFile *later, Error *error) {
    if (later->size == earlier->size && later->modified.tv_sec == earlier->modified.tv_sec &&
        later->modified.tv_nsec == earlier->modified.tv_nsec)
        return true;
    bool is_truncated = later->is_regular && later->size < earlier->size;
    return file_fail_changed(later->path, is_truncated ? "truncated" : "changed", error);
}

bool file_fail_changed(const char *path, const char *how, Error *error) {
    return error_fail(error, "the input '%s' was %s while it was being read; %s", path, how,
                      CHANGE_REMEDY);
}

void file_advise_overwrite(Error *error) {
    size_t used = strlen(error->message);
    if (path_has_ending(error->message, CHANGE_REMEDY))
        snprintf(error->message + used, sizeof error->message - used, " with --overwrite");
}

bool file_drop_cache(const InputFile *file, Error *error) {
    int descriptor = open(file->path, O_RDONLY | O_CLOEXEC);
    int code = errno;
    if (descriptor >= 0) {
        // Only clean pages are evicted. A file system that cannot sync has no others.
        (void)fdatasync(descriptor);
        code = posix_fadvise(descriptor, 0, 0, POSIX_FADV_DONTNEED);
        (void)close(descriptor);
    }
    return code == 0 ||
           error_fail(error, "cannot drop '%s' from the cache: %s; set run.cache to \"keep\"",
                      file->path, strerror(code));
}

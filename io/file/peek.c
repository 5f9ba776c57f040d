#include "io/file/peek.h"

#include "io/file/cache.h"
#include "io/file/file_error.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

size_t file_peek(const char *path, int64_t offset, void *bytes, size_t size, Error *error) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t count = file < 0 ? -1 : TEMP_FAILURE_RETRY(pread(file, bytes, size, offset));
    if (count < 0 && !file_error_is_absent(errno))
        error_set(error, STATUS_FAILED, "cannot read '%s': %s", path, strerror(errno));
    if (file >= 0)
        (void)close(file);
    return count > 0 ? (size_t)count : 0;
}

bool file_head_read(const char *path, FileHead *head, Error *error) {
    struct stat status;
    *head = (FileHead){.path = path};
    cache_forget_name(path); // An earlier job may just have made the file on another node.
    if (stat(path, &status) != 0)
        return file_error_is_absent(errno) || file_error_stat(path, error);
    head->is_folder = S_ISDIR(status.st_mode);
    if (S_ISREG(status.st_mode))
        head->size = file_peek(path, 0, head->bytes, sizeof head->bytes, error);
    return error->status == STATUS_DONE;
}

#include "io/file/peek.h"

#include "io/file/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

// Zero if there is no such file.
static mode_t mode_of(const char *path) {
    struct stat status;
    cache_forget_name(path); // An earlier job may just have made the file on another node.
    return stat(path, &status) == 0 ? status.st_mode : 0;
}

static size_t read_bytes(const char *path, int64_t offset, void *bytes, size_t size) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    ssize_t count = TEMP_FAILURE_RETRY(pread(file, bytes, size, offset));
    (void)close(file);
    return count > 0 ? (size_t)count : 0;
}

FileHead file_head(const char *path) {
    mode_t mode = mode_of(path);
    FileHead head = {.path = path, .is_folder = S_ISDIR(mode)};
    if (S_ISREG(mode))
        head.size = read_bytes(path, 0, head.bytes, sizeof head.bytes);
    return head;
}

size_t file_peek(const char *path, int64_t offset, void *bytes, size_t size) {
    return S_ISREG(mode_of(path)) ? read_bytes(path, offset, bytes, size) : 0;
}

#include "io/file/peek.h"

#include "io/file/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

size_t file_peek(const char *path, int64_t offset, void *bytes, size_t size) {
    struct stat status;
    cache_forget_name(path); // An earlier job may just have made the file on another node.
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return 0;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    ssize_t count = TEMP_FAILURE_RETRY(pread(file, bytes, size, offset));
    (void)close(file);
    return count > 0 ? (size_t)count : 0;
}

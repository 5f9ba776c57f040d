#include "io/file/file_error.h"

#include <errno.h>
#include <string.h>

bool file_error_write(const char *path, int code, Error *error) {
    const char *remedy = "";
    if (code == ENOSPC || code == EDQUOT)
        remedy = "; free some space and run the same command again";
    else if (code == EFBIG)
        remedy = "; raise the file-size limit (ulimit -f), or on Lustre give the folder more "
                 "stripes (lfs setstripe -c) and remove the partial output";
    else if (code == EACCES || code == EROFS)
        remedy = "; choose a folder that you may write to";
    return error_fail(error, "cannot write '%s': %s%s", path, strerror(code), remedy);
}

bool file_error_is_absent(int code) {
    return code == ENOENT || code == ENOTDIR || code == EACCES || code == ENAMETOOLONG ||
           code == ELOOP;
}

bool file_error_stat(const char *path, Error *error) {
    return !file_error_is_absent(errno) &&
           error_fail(error, "cannot examine '%s': %s", path, strerror(errno));
}

bool file_error_is_no_locks(int code) {
    return code == ENOLCK || code == ENOSYS || code == EOPNOTSUPP || code == EINVAL;
}

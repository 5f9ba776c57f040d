#include "io/formats/hdf5/write/mpi_path.h"

#include "io/file/file.h"
#include "io/file/file_error.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Open MPI adds suffixes to a path, within 256 bytes.
enum { LONGEST_PLAIN_PATH = 200 };

// The target is absolute, because Open MPI reads it to find out which file system it is on.
static bool make_link(const char *link, const char *data, Error *error) {
    char folder[PATH_MAX];
    if (!file_remove(link, error))
        return false;
    return (realpath(path_folder(data).text, folder) &&
            symlink(path_printf("%s/%s", folder, basename(data)).text, link) == 0) ||
           error_fail(error,
                      "cannot make the link '%s', which MPI-IO needs for a path that is long or "
                      "has a colon: %s; choose a plainer path for the output",
                      link, strerror(errno));
}

bool mpi_path_open(MpiPath *name, const ArrayFile *file, Error *error) {
    const char *data = file->path.text, *link = file->link.text;
    *name = (MpiPath){.path = file->path};
    if (strlen(data) <= LONGEST_PLAIN_PATH && !strchr(data, ':'))
        return true;
    name->folder = open(path_folder(link).text, O_PATH | O_DIRECTORY | O_CLOEXEC);
    name->holds_folder = name->folder >= 0;
    if (!name->holds_folder)
        return file_error_write(data, errno, error);
    name->path = path_printf("/proc/self/fd/%d/%s", name->folder, basename(link));
    return file->ranks->rank != 0 || make_link(link, data, error);
}

void mpi_path_close(MpiPath *name) {
    if (name->holds_folder)
        (void)close(name->folder); // It only stood for a path.
    name->holds_folder = false;
}

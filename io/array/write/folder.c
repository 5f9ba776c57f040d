#include "io/array/write/folder.h"

#include "io/file/file.h"
#include "io/file/file_error.h"
#include "io/resume/partial_files.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

static bool make_one(const char *path, Error *error) {
    return mkdir(path, 0777) == 0 || errno == EEXIST || file_error_write(path, errno, error);
}

// Visits NAME.partial, and then each folder within it that leads to the array's file.
static bool visit_folders(const PartialArray *array, bool (*visit)(const char *path, Error *error),
                          Error *error) {
    Path path = array->file.path;
    char *slash = path.text + strlen(partial_data(array->file.output->file).text);
    for (; slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (!visit(path.text, error))
            return false;
        *slash = '/';
    }
    return true;
}

bool folder_make(const PartialArray *array, Error *error) {
    return make_one(path_folder(array->stem.text).text, error) &&
           visit_folders(array, make_one, error);
}

bool folder_sync(const PartialArray *array, Error *error) {
    return visit_folders(array, file_sync_path, error);
}

bool folder_save_setup(const PartialArray *array, Error *error) {
    State copy = *array->state;
    copy.offset = array->setup.offset;
    copy.bytes = array->setup.created_bytes;
    Path path = partial_state(array->stem.text);
    int descriptor = file_open(path.text, O_WRONLY | O_CREAT, error);
    bool ok = descriptor >= 0 && state_save(descriptor, path.text, &copy, error) &&
              file_sync(descriptor, path.text, error);
    return file_close(descriptor, ok, path.text, error);
}

bool folder_load_setup(PartialArray *array, Error *error) {
    Path path = partial_state(array->stem.text);
    State copy;
    StateKind kind = STATE_EMPTY;
    int descriptor = file_open(path.text, O_RDONLY | O_CREAT, error);
    bool ok = descriptor >= 0 && state_load(descriptor, path.text, &copy, &kind, error);
    if (ok && kind == STATE_VALID && copy.run == array->state->run) {
        array->setup.offset = copy.offset;
        array->setup.created_bytes = copy.bytes;
    }
    return file_close(descriptor, ok, path.text, error);
}

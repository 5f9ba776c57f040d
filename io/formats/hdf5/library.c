#include "io/formats/hdf5/library.h"

#include "io/formats/hdf5/plugins.h"
#include "io/formats/hdf5/util.h"

#include <stdlib.h>
#include <string.h>

static bool heeds_locks;

bool io_start(Error *error) {
    const char *wish = getenv("HDF5_USE_FILE_LOCKING");
    heeds_locks = !wish || (strcmp(wish, "FALSE") != 0 && strcmp(wish, "0") != 0);
    // Many cluster file systems have no locks, and outputs have locks of their own.
    if (setenv("HDF5_USE_FILE_LOCKING", "FALSE", 1) != 0)
        return error_fail(error, "out of host memory while starting HDF5");
    // HDF5 crashes in its own shutdown after any close has failed, and needs none: every file that
    // was written is closed by then. This fails, harmlessly, if it was called before.
    (void)H5dont_atexit();
    if (H5open() < 0 || H5Eset_auto2(H5E_DEFAULT, NULL, NULL) < 0)
        return error_fail(error, "cannot start HDF5: %s", hdf5_cause().text);
    return plugins_register(error);
}

bool io_heeds_locks(void) {
    return heeds_locks;
}

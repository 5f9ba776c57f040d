#include "io/formats/hdf5/library.h"

#include "io/formats/hdf5/plugins.h"
#include "io/formats/hdf5/util.h"

bool hdf5_start(Error *error) {
    // HDF5 crashes in its own shutdown after any close has failed, and needs none: every file that
    // was written is closed by then. This fails, harmlessly, if it was called before.
    (void)H5dont_atexit();
    if (H5open() < 0 || H5Eset_auto2(H5E_DEFAULT, NULL, NULL) < 0)
        return error_fail(error, "cannot start HDF5: %s", hdf5_cause().text);
    return plugins_register(error);
}

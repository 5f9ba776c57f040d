#include "io/formats/hdf5/library.h"

#include "io/formats/hdf5/plugins.h"
#include "io/formats/hdf5/util.h"

bool hdf5_start(Error *error) {
    // HDF5 crashes in its own shutdown after any close has failed, and needs none: every file that
    // was written is closed by then. This fails, harmlessly, if it was called before.
    (void)H5dont_atexit();
    if (H5open() < 0 || H5Eset_auto2(H5E_DEFAULT, NULL, NULL) < 0)
        return error_fail(error, "cannot start HDF5: %s", hdf5_cause().text);
    return plugins_register(true, error);
}

// A host that has set its handler through HDF5's oldest interface cannot be asked for it. That
// handler then stays.
bool hdf5_borrow(Hdf5Handler *handler, Error *error) {
    *handler = (Hdf5Handler){0};
    H5E_auto2_t function = NULL;
    if (H5open() < 0)
        return error_fail(error, "cannot start HDF5: %s", hdf5_cause().text);
    if (H5Eget_auto2(H5E_DEFAULT, &function, &handler->data) >= 0 &&
        H5Eset_auto2(H5E_DEFAULT, NULL, NULL) >= 0)
        handler->function = (void (*)(void))function;
    return plugins_register(false, error);
}

void hdf5_give_back(const Hdf5Handler *handler) {
    if (handler->function) // The same call has succeeded before.
        (void)H5Eset_auto2(H5E_DEFAULT, (H5E_auto2_t)handler->function, handler->data);
}

#include "io/formats/hdf5/kept.h"

static herr_t forget(hid_t list, void *variable) {
    (void)list;
    *(hid_t *)variable = H5I_INVALID_HID;
    return 0;
}

// Only HDF5 1.14 has H5atclose(). But every version closes its property lists as it ends, and calls
// the function of a list's class.
void hdf5_keep(hid_t *variable, hid_t id) {
    if (id < 0)
        return;
    hid_t kind = H5Pcreate_class(H5P_ROOT, "volproc", NULL, NULL, NULL, NULL, forget, variable);
    if (kind >= 0 && H5Pcreate(kind) >= 0)
        *variable = id;
}

#include "io/formats/hdf5/stored_sign.h"

#include "core/path.h"
#include "core/sign.h"
#include "io/formats/hdf5/value.h"

#include <fnmatch.h>
#include <string.h>
#include <strings.h>

static const char UNSIGNED[] = "_Unsigned";

// The path of a BigDataViewer dataset's setup, such as /s00, or an empty path for other datasets.
static Path setup_of(hid_t dataset) {
    Path path = {""};
    (void)H5Iget_name(dataset, path.text, sizeof path.text);
    if (fnmatch("/t+([0-9])/s+([0-9])/+([0-9])/cells", path.text, FNM_EXTMATCH) != 0)
        return (Path){""};
    const char *setup = strchr(path.text + 1, '/') + 1;
    return path_printf("/%.*s", (int)strcspn(setup, "/"), setup);
}

bool dataset_is_big_data_viewer(hid_t dataset) {
    return setup_of(dataset).text[0] != '\0';
}

// BigDataViewer's int16 is uint16 unless the setup names another type.
static bool holds_big_data_viewer_counts(hid_t dataset, Arena *arena, Error *error) {
    Path path = setup_of(dataset);
    if (!path.text[0])
        return false;
    hid_t setup = H5Gopen2(dataset, path.text, H5P_DEFAULT);
    const char *named = setup < 0 ? NULL : attribute_text(setup, "dataType", arena, error);
    hdf5_release(setup);
    return !named || strcasecmp(named, "uint16") == 0;
}

DType stored_sign_meant_type(hid_t dataset, DType stored, Error *error) {
    if (dtype_is_float(stored))
        return stored;
    Arena arena = {0};
    const char *text = attribute_text(dataset, UNSIGNED, &arena, error);
    bool differs =
        text ? strcasecmp(text, dtype_is_signed(stored) ? "true" : "false") == 0
             : stored == DTYPE_I16 && holds_big_data_viewer_counts(dataset, &arena, error);
    arena_free(&arena);
    return differs ? sign_other_type(stored) : stored;
}

// The text has a fixed length, which is all that netCDF's classic model reads.
static bool flag_write(hid_t dataset, const char *text, Text *cause) {
    Hdf5Value value = {H5Tcopy(H5T_C_S1), H5Screate(H5S_SCALAR), 1, strlen(text), NULL};
    bool ok = value.type >= 0 && value.space >= 0 && H5Tset_size(value.type, value.size) >= 0;
    if (!ok)
        *cause = hdf5_cause();
    ok = ok && hdf5_value_write_attribute(&value, value.type, text, dataset, UNSIGNED, cause);
    hdf5_value_free(&value);
    return ok;
}

bool stored_sign_declare(hid_t dataset, DType stored, DType meant, Error *error) {
    Text cause;
    if (stored_sign_meant_type(dataset, stored, error) == meant)
        return error->status == STATUS_DONE;
    return flag_write(dataset, dtype_is_signed(meant) ? "false" : "true", &cause) ||
           error_fail(error, "cannot write the attribute %s: %s", UNSIGNED, cause.text);
}

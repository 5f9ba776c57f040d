#include "io/formats/hdf5/netcdf_layout.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

// A scale's attributes are single texts of a fixed length, which HDF5 cuts to fit the buffer.
static bool attribute_starts_with(hid_t object, const char *name, const char *start) {
    if (object < 0 || H5Aexists(object, name) <= 0)
        return false;
    char text[sizeof NETCDF_PLACEHOLDER] = "";
    hid_t attribute = H5Aopen(object, name, H5P_DEFAULT);
    hid_t space = H5Aget_space(attribute), stored = H5Aget_type(attribute);
    hid_t type = H5Tcopy(stored); // The stored one is read-only.
    bool is_read = H5Sget_simple_extent_npoints(space) == 1 && H5Tget_class(type) == H5T_STRING &&
                   H5Tis_variable_str(type) == 0 && H5Tset_size(type, sizeof text) >= 0 &&
                   H5Aread(attribute, type, text) >= 0;
    hdf5_release(type);
    hdf5_release(stored);
    hdf5_release(space);
    hdf5_release(attribute);
    return is_read && strncmp(text, start, strlen(start)) == 0;
}

bool dataset_is_scale(hid_t dataset) {
    return attribute_starts_with(dataset, "CLASS", "DIMENSION_SCALE");
}

bool netcdf_is_placeholder(hid_t dataset) {
    return attribute_starts_with(dataset, "NAME", NETCDF_PLACEHOLDER);
}

bool netcdf_is_numbered_dimension(hid_t dataset) {
    return dataset_is_scale(dataset) && H5Aexists(dataset, NETCDF_NUMBER) > 0;
}

bool netcdf_is_unlimited(hid_t dataset) {
    bool is_dimension = netcdf_is_numbered_dimension(dataset) || netcdf_is_placeholder(dataset);
    hid_t space = is_dimension ? H5Dget_space(dataset) : H5I_INVALID_HID;
    hsize_t most[H5S_MAX_RANK];
    bool is_unlimited =
        space >= 0 && H5Sget_simple_extent_dims(space, NULL, most) > 0 && most[0] == H5S_UNLIMITED;
    hdf5_release(space);
    return is_unlimited;
}

typedef struct {
    double number;
    hid_t found;
} DimensionSearch;

static herr_t dimension_try(hid_t group, const char *name, const H5L_info_t *link, void *context) {
    (void)link;
    DimensionSearch *search = context;
    hid_t member = H5Oopen(group, name, H5P_DEFAULT);
    double number;
    if (dataset_is_scale(member) && attribute_numbers(member, NETCDF_NUMBER, &number, 1) &&
        number == search->number)
        search->found = member;
    else
        hdf5_release(member);
    return search->found >= 0;
}

hid_t netcdf_dimension_open(hid_t location, const char *group, double number) {
    DimensionSearch search = {number, H5I_INVALID_HID};
    char path[PATH_MAX];
    for (int end = (int)strlen(group); end > 0 && search.found < 0; end--) {
        if (end > 1 && group[end] != '/' && group[end] != '\0')
            continue;
        (void)snprintf(path, sizeof path, "%.*s", end, group);
        (void)H5Literate_by_name(location, path, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, dimension_try,
                                 &search, H5P_DEFAULT);
    }
    return search.found;
}

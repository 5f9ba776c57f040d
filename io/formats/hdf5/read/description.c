#include "io/formats/hdf5/read/description.h"

bool description_fill(Description *about) {
    about->type = H5Dget_type(about->dataset);
    if (about->type < 0)
        return false;
    about->properties = H5Dget_create_plist(about->dataset);
    if (about->properties < 0)
        return false;
    about->space = H5Dget_space(about->dataset);
    if (about->space < 0)
        return false;
    about->rank = H5Sget_simple_extent_dims(about->space, about->dims, NULL);
    return about->rank >= 0;
}

void description_release(Description *about) {
    hdf5_release(about->space);
    hdf5_release(about->properties);
    hdf5_release(about->type);
    hdf5_release(about->dataset);
    *about = (Description){0};
}

Text description_filter(const Description *about, int index, Hdf5Filter *filter) {
    Text name = {""};
    size_t count = FILTER_PARAMETERS;
    *filter = (Hdf5Filter){0};
    filter->id = H5Pget_filter2(about->properties, (unsigned)index, NULL, &count, filter->parameter,
                                sizeof name.text - 1, name.text, NULL);
    return filter_name(filter, name.text);
}

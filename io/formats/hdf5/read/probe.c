#include "io/formats/hdf5/read/probe.h"

#include "core/hash.h"
#include "io/array/read/chunked.h"
#include "io/formats/hdf5/read/description.h"
#include "io/formats/hdf5/read/external.h"
#include "io/formats/hdf5/read/files.h"
#include "io/formats/hdf5/read/links.h"
#include "io/formats/hdf5/read/masks.h"
#include "io/formats/hdf5/read/meant.h"
#include "io/formats/hdf5/read/state.h"
#include "io/formats/hdf5/read/virtual.h"

#include <limits.h>
#include <string.h>

// The hashes of an enum's members are added up, so that their order does not matter.
static bool hash_labels(hid_t stored, Source *source) {
    hid_t native = H5Tget_native_type(stored, H5T_DIR_ASCEND);
    int count = native < 0 ? -1 : H5Tget_nmembers(native);
    bool ok = count >= 0;
    for (unsigned i = 0; ok && (int)i < count; i++) {
        uint64_t value = 0;
        char *name = H5Tget_member_name(native, i);
        ok = name && H5Tget_member_value(native, i, &value) >= 0;
        if (ok)
            source->label_hash +=
                hash_add(hash_add(HASH_START, &value, sizeof value), name, strlen(name));
        (void)H5free_memory(name);
    }
    hdf5_release(native);
    return ok;
}

// Whether the stored bits are those of the source's type, in one byte order or the other.
static bool has_plain_bits(hid_t stored, Source *source) {
    hid_t native = hdf5_type_of(source->type);
    hid_t number = source->label ? H5Tget_super(stored) : H5Tcopy(stored);
    H5T_order_t order = H5Tget_order(number), native_order = H5Tget_order(native);
    bool plain = (order == H5T_ORDER_LE || order == H5T_ORDER_BE) &&
                 H5Tset_order(number, native_order) >= 0 && H5Tequal(number, native) > 0;
    hdf5_release(number);
    source->swapped = order != native_order && dtype_size(source->type) > 1;
    return plain || (source->label == LABEL_BOOL && source->type == DTYPE_U8);
}

static bool read_type_and_shape(const Description *about, Source *source, Error *error) {
    if (!hdf5_classify_type(about->type, &source->type, &source->label))
        return error_refuse(error,
                            "'%s' in '%s' has the type %s; only integers of 8 to 64 bits, float16, "
                            "float32, float64, bool and enum can be read",
                            source->dataset, source->path, hdf5_type_name(about->type).text);
    if (source->label == LABEL_ENUM && !hash_labels(about->type, source))
        return state_refuse(source, error);
    if (H5Sget_simple_extent_type(about->space) == H5S_NULL)
        return error_refuse(error, "'%s' in '%s' is empty: it has no shape and no values",
                            source->dataset, source->path);
    if (about->rank > AXES)
        return error_refuse(error, "'%s' in '%s' has %d axes, and the limit is %d", source->dataset,
                            source->path, about->rank, AXES);
    int64_t lengths[AXES];
    for (int i = 0; i < about->rank; i++)
        lengths[i] = about->dims[i] < INT64_MAX ? (int64_t)about->dims[i] : INT64_MAX;
    source->shape = shape_make(about->rank, lengths);
    return source_check_size(source, error);
}

// The fill value is zero where the file defines none or asks for none, as h5py shows it.
static bool read_fill(const Description *about, Source *source) {
    H5D_fill_value_t state;
    H5D_fill_time_t time;
    if (H5Pfill_value_defined(about->properties, &state) < 0 ||
        H5Pget_fill_time(about->properties, &time) < 0)
        return false;
    bool applies = time != H5D_FILL_TIME_NEVER || H5Pget_layout(about->properties) == H5D_VIRTUAL;
    return state != H5D_FILL_VALUE_USER_DEFINED || !applies ||
           H5Pget_fill_value(about->properties, hdf5_type_of(source->type), source->fill) >= 0;
}

static bool can_decode(int id) {
    unsigned abilities = 0;
    return H5Zfilter_avail(id) > 0 && H5Zget_filter_info(id, &abilities) >= 0 &&
           (abilities & H5Z_FILTER_CONFIG_DECODE_ENABLED);
}

// A filter that no chunk went through need not be installed.
static bool check_filter(const Description *about, const Source *source, int place, int id,
                         const char *name, Error *error) {
    if (id < 0)
        return state_refuse(source, error);
    if (can_decode(id))
        return true;
    bool is_skipped = false;
    if (!masks_all_skip(source, about->dataset, place, &is_skipped, error))
        return false;
    if (is_skipped)
        return true;
    return error_refuse(error,
                        "'%s' in '%s' needs the HDF5 filter %d (%s), which is not installed; "
                        "install its plugin, and set HDF5_PLUGIN_PATH to the folder that holds it",
                        source->dataset, source->file->path, id, name);
}

static bool read_chunking(const Description *about, Source *source, Error *error) {
    hsize_t chunk[H5S_MAX_RANK];
    unsigned options = 0;
    int filters = H5Pget_nfilters(about->properties);
    if (filters < 0 || H5Pget_chunk(about->properties, H5S_MAX_RANK, chunk) != about->rank ||
        H5Pget_chunk_opts(about->properties, &options) < 0)
        return state_refuse(source, error);
    for (int i = 0; i < about->rank; i++)
        source->chunk[AXES - about->rank + i] = (int64_t)chunk[i];
    CodecChain *chain = &source->chain;
    chain->chunk_bytes = (size_t)(extent_voxels(source->chunk) * dtype_size(source->type));
    for (int i = 0; i < filters; i++) {
        Hdf5Filter filter;
        Text name = description_filter(about, i, &filter);
        if (!check_filter(about, source, i, filter.id, name.text, error))
            return false;
        if (i < MOST_CHAIN_CODECS)
            chain->codec[chain->count++] = filter_codec(&filter);
    }
    source->filtered = filters > 0;
    state_of(source)->has_raw_edges =
        filters > 0 && (options & H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS);
    source->staging_bytes = chunked_staging_bytes(source);
    bool built_in = filters <= MOST_CHAIN_CODECS && chain_is_supported(chain);
    source->kind = built_in ? SOURCE_CHUNKED : SOURCE_LIBRARY;
    return true;
}

static bool read_contiguous(Catalog *catalog, const Description *about, Source *source,
                            Error *error) {
    int external = H5Pget_external_count(about->properties);
    H5D_space_status_t status;
    source->kind = SOURCE_CONTIGUOUS;
    if (external > 0)
        return external_find_segments(catalog, about, source, external, error);
    if (extent_voxels(source->shape.length) == 0)
        return true;
    if (external < 0 || H5Dget_space_status(about->dataset, &status) < 0)
        return state_refuse(source, error);
    // Behind a user block, the offset of an unwritten dataset looks valid.
    if (status == H5D_SPACE_STATUS_NOT_ALLOCATED) {
        source->kind = SOURCE_UNWRITTEN;
        return true;
    }
    haddr_t offset = H5Dget_offset(about->dataset);
    int64_t bytes = extent_voxels(source->shape.length) * dtype_size(source->type);
    source->segments = (Segment){source->file, (int64_t)offset, bytes, NULL};
    if (offset >= (haddr_t)source->file->size)
        source->kind = SOURCE_LIBRARY;
    return true;
}

static bool read_layout(Catalog *catalog, Description *about, Source *source, int depth,
                        Error *error) {
    source->kind = SOURCE_LIBRARY;
    source->stored_bytes = (int64_t)H5Dget_storage_size(about->dataset);
    switch (H5Pget_layout(about->properties)) {
    case H5D_CONTIGUOUS: return read_contiguous(catalog, about, source, error);
    case H5D_CHUNKED: return read_chunking(about, source, error);
    case H5D_VIRTUAL:
        // Closing it frees the descriptors of the sources that HDF5 opened to learn its shape.
        hdf5_release(about->dataset);
        about->dataset = H5I_INVALID_HID;
        return virtual_open(catalog, source, about->properties, depth, probe_source, error);
    default: return true;
    }
}

// The dataset stays open if reading will call HDF5. One with external storage is opened afresh for
// that, since HDF5 must be told its folder. A join's members come by the thousand, so each would
// only push another out of the cache of open files.
static bool keep_if_needed(Description *about, Source *source, Error *error) {
    if ((source->kind != SOURCE_CHUNKED && source->kind != SOURCE_LIBRARY) ||
        state_of(source)->external_folder || source->is_member)
        return true;
    hid_t dataset = about->dataset;
    about->dataset = H5I_INVALID_HID;
    return state_keep_dataset(source, dataset, error);
}

static bool read_source(Catalog *catalog, Description *about, Source *source, const Source *parent,
                        int depth, Error *error) {
    char path[PATH_MAX];
    if (!description_fill(about) || H5Fget_name(about->dataset, path, sizeof path) < 0)
        return state_refuse(source, error);
    source->file = files_add(catalog, path, NULL, error);
    if (!source->file || !read_type_and_shape(about, source, error))
        return false;
    if (parent) // HDF5 converts the voxels of a source to the type of its virtual dataset.
        source->type = parent->type;
    else if (!meant_read(catalog, about->dataset, source, error))
        return false;
    if (!read_fill(about, source))
        return state_refuse(source, error);
    bool plain = has_plain_bits(about->type, source);
    if (!read_layout(catalog, about, source, depth, error))
        return false;
    if (!plain && (source->kind == SOURCE_CONTIGUOUS || source->kind == SOURCE_CHUNKED))
        source->kind = SOURCE_LIBRARY;
    meant_remove_padding(source);
    return keep_if_needed(about, source, error);
}

bool probe_source(Catalog *catalog, Source *source, const Source *parent, int depth, Error *error) {
    if (!state_create(catalog, source, error))
        return false;
    Description about = {.dataset = dataset_open(catalog, source->path, source->dataset, error)};
    bool ok = about.dataset >= 0 && read_source(catalog, &about, source, parent, depth, error);
    description_release(&about);
    return ok;
}

// Decides how a dataset will be read, and refuses one that could not be read in full.
#include "io/formats/hdf5/read/probe.h"

#include "core/hash.h"
#include "core/path.h"
#include "io/array/read/mosaic.h"
#include "io/file/open_files.h"
#include "io/formats/hdf5/read/links.h"
#include "io/formats/hdf5/read/masks.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

bool probe_fill(Probe *probe) {
    probe->type = H5Dget_type(probe->dataset);
    if (probe->type < 0)
        return false;
    probe->properties = H5Dget_create_plist(probe->dataset);
    if (probe->properties < 0)
        return false;
    probe->space = H5Dget_space(probe->dataset);
    if (probe->space < 0)
        return false;
    probe->rank = H5Sget_simple_extent_dims(probe->space, probe->dims, probe->most_dims);
    return probe->rank >= 0;
}

void probe_release(Probe *probe) {
    hdf5_release(probe->space);
    hdf5_release(probe->properties);
    hdf5_release(probe->type);
    hdf5_release(probe->dataset);
    *probe = (Probe){0};
}

Text probe_filter(const Probe *probe, int index, Filter *filter) {
    static const struct {
        int id;
        Text name;
    } names[] = {{FILTER_GZIP, {"gzip"}},
                 {FILTER_BLOSC, {"blosc"}},
                 {FILTER_LZ4, {"lz4"}},
                 {FILTER_BITSHUFFLE, {"bitshuffle"}},
                 {FILTER_ZSTD, {"zstd"}}};
    Text name = {""};
    size_t count = FILTER_PARAMETERS;
    *filter = (Filter){0};
    filter->id = H5Pget_filter2(probe->properties, (unsigned)index, NULL, &count, filter->parameter,
                                sizeof name.text - 1, name.text, NULL);
    if (filter->id == FILTER_BITSHUFFLE && filter->parameter[4] != 0)
        return filter->parameter[4] == 2 ? (Text){"bitshuffle-lz4"} : (Text){"bitshuffle-zstd"};
    for (int i = 0; i < COUNT_OF(names); i++)
        if (names[i].id == filter->id)
            return names[i].name;
    name.text[strcspn(name.text, ";:")] = '\0'; // Plugins append a web address.
    if (!name.text[0])
        snprintf(name.text, sizeof name.text, "filter %d", filter->id);
    return name;
}

static bool refuse_hdf5(const Source *source, Error *error) {
    return error_refuse(error, "cannot read '%s' in '%s': %s", source->dataset, source->holder,
                        hdf5_cause().text);
}

// The sum does not depend on the order of the members.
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

static bool read_type_and_shape(const Probe *probe, Source *source, Error *error) {
    if (!hdf5_classify_type(probe->type, &source->type, &source->label))
        return error_refuse(error,
                            "'%s' in '%s' has the type %s; only integers of 8 to 64 bits, float16, "
                            "float32, float64, bool and enum can be read",
                            source->dataset, source->holder, hdf5_type_name(probe->type).text);
    if (source->label == LABEL_ENUM && !hash_labels(probe->type, source))
        return refuse_hdf5(source, error);
    if (H5Sget_simple_extent_type(probe->space) == H5S_NULL)
        return error_refuse(error, "'%s' in '%s' is empty: it has no shape and no values",
                            source->dataset, source->holder);
    if (probe->rank > AXES)
        return error_refuse(error, "'%s' in '%s' has %d axes, and the limit is %d", source->dataset,
                            source->holder, probe->rank, AXES);
    int64_t lengths[AXES];
    for (int i = 0; i < probe->rank; i++)
        lengths[i] = probe->dims[i] < INT64_MAX ? (int64_t)probe->dims[i] : INT64_MAX;
    source->shape = shape_make(probe->rank, lengths);
    return source_check_size(source, error);
}

// Zero where the file defines none or asks for none, as h5py shows it.
static bool read_fill(const Probe *probe, Source *source) {
    H5D_fill_value_t state;
    H5D_fill_time_t time;
    if (H5Pfill_value_defined(probe->properties, &state) < 0 ||
        H5Pget_fill_time(probe->properties, &time) < 0)
        return false;
    bool applies = time != H5D_FILL_TIME_NEVER || H5Pget_layout(probe->properties) == H5D_VIRTUAL;
    return state != H5D_FILL_VALUE_USER_DEFINED || !applies ||
           H5Pget_fill_value(probe->properties, hdf5_type_of(source->type), source->fill) >= 0;
}

static bool can_decode(int id) {
    unsigned abilities = 0;
    return H5Zfilter_avail(id) > 0 && H5Zget_filter_info(id, &abilities) >= 0 &&
           (abilities & H5Z_FILTER_CONFIG_DECODE_ENABLED);
}

// A filter that no chunk went through need not be installed.
static bool check_filter(const Probe *probe, const Source *source, int place, int id,
                         const char *name, Error *error) {
    if (id < 0)
        return refuse_hdf5(source, error);
    if (can_decode(id))
        return true;
    bool is_skipped = false;
    if (!masks_all_skip(source, probe->dataset, place, &is_skipped, error))
        return false;
    if (is_skipped)
        return true;
    return error_refuse(error,
                        "'%s' in '%s' needs the HDF5 filter %d (%s), which is not installed; "
                        "install its plugin, and set HDF5_PLUGIN_PATH to the folder that holds it",
                        source->dataset, source->file->path, id, name);
}

static bool read_chunking(const Probe *probe, Source *source, Error *error) {
    hsize_t chunk[H5S_MAX_RANK];
    unsigned options = 0;
    int filters = H5Pget_nfilters(probe->properties);
    if (filters < 0 || H5Pget_chunk(probe->properties, H5S_MAX_RANK, chunk) != probe->rank ||
        H5Pget_chunk_opts(probe->properties, &options) < 0)
        return refuse_hdf5(source, error);
    for (int i = 0; i < probe->rank; i++)
        source->chunk[AXES - probe->rank + i] = (int64_t)chunk[i];
    CodecChain *chain = &source->chain;
    chain->chunk_bytes = (size_t)(extent_voxels(source->chunk) * dtype_size(source->type));
    for (int i = 0; i < filters; i++) {
        Filter filter;
        Text name = probe_filter(probe, i, &filter);
        if (!check_filter(probe, source, i, filter.id, name.text, error))
            return false;
        if (i < CHAIN_FILTERS)
            chain->filter[chain->count++] = filter;
    }
    source->filtered = filters > 0;
    source->has_raw_edges = filters > 0 && (options & H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS);
    source->staging_bytes = chunked_staging_bytes(source);
    bool built_in = filters <= CHAIN_FILTERS && chain_is_built_in(chain);
    source->kind = built_in ? SOURCE_CHUNKED : SOURCE_LIBRARY;
    return true;
}

static bool note_segment_folder(Catalog *catalog, Source *source, const char *path,
                                const char *name, Error *error) {
    int length = (int)(strlen(path) - strlen(name));
    const char *folder = arena_printf(&catalog->arena, error, "%.*s.", length, path);
    source->segment_folder = folder ? path_canonical(folder, &catalog->arena, error) : NULL;
    return source->segment_folder != NULL;
}

// HDF5 would read zeros past the end of an external file.
static bool read_segment(Catalog *catalog, const Probe *probe, Source *source, int index,
                         int64_t needed, Segment *segment, Error *error) {
    char name[PATH_MAX] = "";
    off_t offset;
    hsize_t size;
    if (H5Pget_external(probe->properties, (unsigned)index, sizeof name - 1, name, &offset, &size) <
        0)
        return refuse_hdf5(source, error);
    const char *path =
        catalog_locate(catalog, source->file->path, name, "HDF5_EXTFILE_PREFIX", error);
    if (path && !*path)
        return error_refuse(error,
                            "'%s' in '%s' keeps its values in '%s', which is missing; put that "
                            "file beside it, or name its folder in HDF5_EXTFILE_PREFIX",
                            source->dataset, source->file->path, name);
    if (path && name[0] != '/' && !source->segment_folder &&
        !note_segment_folder(catalog, source, path, name, error))
        return false;
    *segment = (Segment){path ? catalog_add_file(catalog, path, error) : NULL, offset,
                         size < (hsize_t)needed ? (int64_t)size : needed};
    if (segment->file && (offset < 0 || segment->file->size - offset < segment->size))
        return error_refuse(error, "'%s' is too short for the values of '%s' in '%s'; restore it",
                            path, source->dataset, source->file->path);
    return segment->file != NULL;
}

static bool read_segments(Catalog *catalog, const Probe *probe, Source *source, int count,
                          Error *error) {
    Segment *segments = arena_new(&catalog->arena, (size_t)count, sizeof *segments, error);
    if (!segments)
        return false;
    int64_t needed = extent_voxels(source->shape.length) * (int64_t)H5Tget_size(probe->type);
    for (int i = 0; i < count && needed > 0; needed -= segments[i++].size)
        if (!read_segment(catalog, probe, source, i, needed, &segments[i], error))
            return false;
    source->segments = segments;
    return needed == 0 || error_refuse(error, "the external storage of '%s' in '%s' is too small",
                                       source->dataset, source->holder);
}

static bool read_extent(Catalog *catalog, const Probe *probe, Source *source, Error *error) {
    int external = H5Pget_external_count(probe->properties);
    H5D_space_status_t status;
    source->kind = SOURCE_CONTIGUOUS;
    if (external > 0)
        return read_segments(catalog, probe, source, external, error);
    if (extent_voxels(source->shape.length) == 0)
        return true;
    if (external < 0 || H5Dget_space_status(probe->dataset, &status) < 0)
        return refuse_hdf5(source, error);
    // Behind a user block, the offset of an unwritten dataset looks valid.
    if (status == H5D_SPACE_STATUS_NOT_ALLOCATED) {
        source->kind = SOURCE_UNWRITTEN;
        return true;
    }
    haddr_t offset = H5Dget_offset(probe->dataset);
    source->offset = (int64_t)offset;
    if (offset >= (haddr_t)source->file->size)
        source->kind = SOURCE_LIBRARY;
    return true;
}

static bool read_layout(Catalog *catalog, Probe *probe, Source *source, int depth, Error *error) {
    source->kind = SOURCE_LIBRARY;
    source->stored_bytes = (int64_t)H5Dget_storage_size(probe->dataset);
    switch (H5Pget_layout(probe->properties)) {
    case H5D_CONTIGUOUS: return read_extent(catalog, probe, source, error);
    case H5D_CHUNKED: return read_chunking(probe, source, error);
    case H5D_VIRTUAL:
        // Closing it frees the descriptors of the sources that HDF5 opened to learn its shape.
        hdf5_release(probe->dataset);
        probe->dataset = H5I_INVALID_HID;
        return virtual_open(catalog, source, probe->properties, depth, error);
    default: return true;
    }
}

static bool read_source(Catalog *catalog, Probe *probe, Source *source, const Source *parent,
                        int depth, Error *error) {
    char path[PATH_MAX];
    if (!probe_fill(probe) || H5Fget_name(probe->dataset, path, sizeof path) < 0)
        return refuse_hdf5(source, error);
    source->file = catalog_add_file(catalog, path, error);
    if (!source->file || !read_type_and_shape(probe, source, error))
        return false;
    if (parent)
        source->type = parent->type;
    if (!read_fill(probe, source))
        return refuse_hdf5(source, error);
    bool plain = has_plain_bits(probe->type, source);
    if (!read_layout(catalog, probe, source, depth, error))
        return false;
    if (!plain && (source->kind == SOURCE_CONTIGUOUS || source->kind == SOURCE_CHUNKED))
        source->kind = SOURCE_LIBRARY;
    if (source->segments || (source->kind != SOURCE_CHUNKED && source->kind != SOURCE_LIBRARY))
        return true;
    hid_t handle = probe->dataset;
    probe->dataset = H5I_INVALID_HID;
    return handles_adopt(source, handle, error);
}

Source *source_open(Catalog *catalog, const char *holder, const char *dataset, const Source *parent,
                    int depth, Error *error) {
    Source *source = source_new(catalog, error);
    if (!source)
        return NULL;
    source->holder = arena_printf(&catalog->arena, error, "%s", holder);
    source->dataset = arena_printf(&catalog->arena, error, "%s", dataset);
    if (!source->holder || !source->dataset)
        return NULL;
    catalog->fingerprint = hash_add(catalog->fingerprint, dataset, strlen(dataset) + 1);
    Probe probe = {.dataset = dataset_open(catalog, holder, dataset, error)};
    bool ok = probe.dataset >= 0 && read_source(catalog, &probe, source, parent, depth, error);
    probe_release(&probe);
    return ok ? source : NULL;
}

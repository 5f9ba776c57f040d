#include "io/formats/hdf5/read/virtual.h"

#include "io/formats/hdf5/read/files.h"
#include "io/formats/hdf5/read/links.h"
#include "io/formats/hdf5/read/selection.h"
#include "io/formats/hdf5/read/state.h"

#include <inttypes.h>
#include <limits.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    DEEPEST_NESTING = 16,
    // A numbered series of sources ends at the first that is absent. If one of this many after it
    // is present, the series has a gap instead, which is refused.
    SERIES_LOOKAHEAD = 16
};

typedef struct {
    char file[PATH_MAX], dataset[PATH_MAX];
} SourceName;

typedef struct {
    SourceName name; // %b stands for the number of a block, and %% for %.
    hid_t outer, inner;
} VirtualMapping;

typedef struct {
    Catalog *catalog;
    Source *source;
    int depth;
    SourceProber probe;
    void *opened; // A search tree of sources, since many mappings may share one.
    // The earliest place where a numbered series has ended.
    int64_t series_end;
    int series_axis;
    SourceName series_next;
    Error *error;
} CompositeBuilder;

static bool refuse_mapping(const CompositeBuilder *builder, const char *cause) {
    return error_refuse(builder->error, "cannot read the virtual dataset '%s' in '%s': %s",
                        builder->source->dataset, builder->source->path, cause);
}

static bool refuse_missing(const CompositeBuilder *builder, const SourceName *name) {
    return error_refuse(builder->error,
                        "the virtual dataset '%s' in '%s' lacks its source '%s' in '%s'; put that "
                        "file beside it, or name its folder in HDF5_VDS_PREFIX",
                        builder->source->dataset, builder->source->file->path, name->dataset,
                        name->file);
}

static bool add_irregular_piece(CompositeBuilder *builder, const VirtualMapping *mapping,
                                const SpaceSelection *outer, const SpaceSelection *inner,
                                Source *from) {
    Hdf5State *state = state_of(builder->source);
    IrregularMapping *kept = arena_new(&builder->catalog->arena, 1, sizeof *kept, builder->error);
    if (!kept)
        return false;
    *kept = (IrregularMapping){selection_copy(mapping->outer, outer, &builder->source->shape),
                               selection_copy(mapping->inner, inner, &from->shape),
                               state->newest_mapping};
    state->newest_mapping = kept;
    if (kept->outer < 0 || kept->inner < 0)
        return refuse_mapping(builder, "HDF5 cannot copy one of its selections");
    CompositePiece piece = {.source = from, .inner_axis = {0, 1, 2, 3, 4, 5}, .irregular = kept};
    memcpy(piece.outer, outer->range, sizeof piece.outer);
    return composite_add(builder->source, &piece, builder->error);
}

static bool add_piece(CompositeBuilder *builder, const VirtualMapping *mapping,
                      const SpaceSelection *outer, const SpaceSelection *inner, Source *from) {
    Source *source = builder->source;
    // The shape that HDF5 gave leaves out any endless sources that it could not find.
    for (int axis = 0; axis < AXES; axis++)
        source->shape.length[axis] =
            max_i64(source->shape.length[axis], range_end(&outer->range[axis]));
    if (selections_are_plain(outer, inner, from))
        return selections_add_pieces(source, outer, inner, from, builder->error);
    return add_irregular_piece(builder, mapping, outer, inner, from);
}

// An endless mapping is as long as its source is.
static bool map_source(CompositeBuilder *builder, const VirtualMapping *mapping,
                       SpaceSelection outer, Source *from) {
    SpaceSelection inner;
    bool fits = selection_read(mapping->inner, &from->shape, &inner);
    if (fits && outer.endless_axis >= 0 && inner.endless_axis >= 0) {
        IndexRange *range = &inner.range[inner.endless_axis];
        range->length = range_count_below(range, from->shape.length[inner.endless_axis]);
        outer.range[outer.endless_axis].length = range->length;
        if (range->length == 0)
            return true;
    }
    int64_t voxels = fits ? selection_voxels(&inner, mapping->inner) : -1;
    fits = voxels >= 0 && voxels == selection_voxels(&outer, mapping->outer);
    for (int axis = 0; fits && axis < AXES; axis++)
        fits = range_end(&inner.range[axis]) <= from->shape.length[axis];
    if (!fits)
        return error_refuse(builder->error,
                            "the virtual dataset '%s' in '%s' does not fit its source '%s' in "
                            "'%s', which is %s; make the virtual dataset again",
                            builder->source->dataset, builder->source->path, from->dataset,
                            from->path, shape_text(&from->shape).text);
    return voxels == 0 || add_piece(builder, mapping, &outer, &inner, from);
}

// Puts the number of a block into a name from a mapping. `text` has room for PATH_MAX bytes.
static void expand(const char *pattern, int64_t block, char *text) {
    size_t used = 0;
    for (; *pattern && used < PATH_MAX - 32; pattern++) {
        bool escaped = pattern[0] == '%' && (pattern[1] == 'b' || pattern[1] == '%');
        pattern += escaped;
        if (escaped && *pattern == 'b')
            used += (size_t)snprintf(text + used, PATH_MAX - used, "%" PRId64, block);
        else
            text[used++] = *pattern;
    }
    text[used] = '\0';
}

// Gives the names of a mapping's source for one block, and returns its path as files_find() does.
static const char *find_source(CompositeBuilder *builder, const VirtualMapping *mapping,
                               int64_t block, SourceName *name) {
    expand(mapping->name.file, block, name->file);
    expand(mapping->name.dataset, block, name->dataset);
    const char *holder = builder->source->file->path;
    if (strcmp(name->file, ".") == 0)
        return holder;
    return files_find(builder->catalog, holder, name->file, "HDF5_VDS_PREFIX", builder->error);
}

static int compare_sources(const void *a, const void *b) {
    const Source *x = a, *y = b;
    int order = strcmp(x->path, y->path);
    return order ? order : strcmp(x->dataset, y->dataset);
}

static Source *open_once(CompositeBuilder *builder, const char *path, const char *dataset) {
    Source key = {.path = path, .dataset = dataset};
    Source **known = tfind(&key, &builder->opened, compare_sources);
    if (known)
        return *known;
    Catalog *catalog = builder->catalog;
    Source *from =
        catalog_add_dataset(catalog, builder->source->format, path, dataset, builder->error);
    if (from && !builder->probe(catalog, from, builder->source, builder->depth + 1, builder->error))
        from = NULL;
    if (!from && builder->depth == 0)
        error_prefix(builder->error,
                     "a source of the virtual dataset '%s' in '%s': ", builder->source->dataset,
                     builder->source->path);
    if (from && !tsearch(from, &builder->opened, compare_sources)) {
        error_set(builder->error, STATUS_FAILED, "out of host memory for virtual sources");
        return NULL;
    }
    return from;
}

static bool add_block(CompositeBuilder *builder, const VirtualMapping *mapping,
                      const SpaceSelection *outer, int64_t block) {
    SourceName name;
    const char *path = find_source(builder, mapping, block, &name);
    if (path && catalog_passes_over(builder->catalog, path))
        return true;
    if (!path || !*path)
        return path && refuse_missing(builder, &name);
    Source *from = open_once(builder, path, name.dataset);
    return from && map_source(builder, mapping, *outer, from);
}

// A series numbered by its files counts a damaged file as present, so that it is refused.
static bool series_has(CompositeBuilder *builder, const VirtualMapping *mapping, int64_t block,
                       bool *present) {
    SourceName name;
    const char *path = find_source(builder, mapping, block, &name);
    *present =
        path && *path &&
        (!strstr(mapping->name.dataset, "%b") ||
         (!catalog_passes_over(builder->catalog, path) && dataset_may_exist(path, name.dataset)));
    return path != NULL;
}

static bool add_series(CompositeBuilder *builder, const VirtualMapping *mapping,
                       SpaceSelection outer) {
    hsize_t start[AXES], stride[AXES], count[AXES], size[AXES];
    if (H5Sget_regular_hyperslab(mapping->outer, start, stride, count, size) < 0)
        return refuse_mapping(builder, hdf5_cause().text);
    int axis = outer.endless_axis, i = axis - (AXES - builder->source->shape.rank);
    outer.endless_axis = -1;
    for (int64_t block = 0;; block++) {
        outer.range[axis] =
            range_dense((int64_t)start[i] + block * (int64_t)stride[i], (int64_t)size[i]);
        bool present = block == 0;
        for (int ahead = 0; !present && ahead <= SERIES_LOOKAHEAD; ahead++)
            if (!series_has(builder, mapping, block + ahead, &present))
                return false;
        if (present && !add_block(builder, mapping, &outer, block))
            return false;
        if (present)
            continue;
        if (outer.range[axis].start >= builder->series_end)
            return true;
        builder->series_end = outer.range[axis].start;
        builder->series_axis = axis;
        return find_source(builder, mapping, block, &builder->series_next) != NULL;
    }
}

static bool is_series(const SourceName *name) {
    SourceName first, second;
    expand(name->file, 0, first.file);
    expand(name->file, 1, second.file);
    expand(name->dataset, 0, first.dataset);
    expand(name->dataset, 1, second.dataset);
    return strcmp(first.file, second.file) != 0 || strcmp(first.dataset, second.dataset) != 0;
}

static bool add_mapping(CompositeBuilder *builder, hid_t properties, size_t index) {
    VirtualMapping mapping = {.outer = H5Pget_virtual_vspace(properties, index)};
    SpaceSelection outer;
    bool ok = mapping.outer >= 0;
    if (ok && H5Sget_select_type(mapping.outer) != H5S_SEL_NONE) {
        mapping.inner = H5Pget_virtual_srcspace(properties, index);
        ok = mapping.inner >= 0 &&
             H5Pget_virtual_filename(properties, index, mapping.name.file, PATH_MAX - 1) >= 0 &&
             H5Pget_virtual_dsetname(properties, index, mapping.name.dataset, PATH_MAX - 1) >= 0 &&
             selection_read(mapping.outer, &builder->source->shape, &outer);
    }
    if (!ok)
        ok = refuse_mapping(builder, hdf5_cause().text);
    else if (mapping.inner > 0 && outer.endless_axis >= 0 && is_series(&mapping.name))
        ok = add_series(builder, &mapping, outer);
    else if (mapping.inner > 0)
        ok = add_block(builder, &mapping, &outer, 0);
    hdf5_release(mapping.outer);
    hdf5_release(mapping.inner);
    return ok;
}

// The shape may have grown since a selection was copied.
static bool fit_selections(const CompositeBuilder *builder) {
    const Source *source = builder->source;
    hsize_t dims[AXES];
    hdf5_dims(source->shape.length, source->shape.rank, dims);
    const IrregularMapping *mapping = state_of(source)->newest_mapping;
    for (; mapping; mapping = mapping->older)
        if (H5Sset_extent_simple(mapping->outer, source->shape.rank, dims, NULL) < 0)
            return refuse_mapping(builder, hdf5_cause().text);
    return true;
}

static void leave_source(void *source) {
    (void)source; // The catalog owns it.
}

bool virtual_open(Catalog *catalog, Source *source, hid_t properties, int depth, SourceProber probe,
                  Error *error) {
    CompositeBuilder builder = {catalog,       source, depth, probe, .series_end = ENDLESS,
                                .error = error};
    size_t count;
    if (depth >= DEEPEST_NESTING)
        return refuse_mapping(&builder, "it is its own source, or nested more than 16 deep");
    if (H5Pget_virtual_count(properties, &count) < 0)
        return refuse_mapping(&builder, hdf5_cause().text);
    bool ok = composite_begin(source, error);
    for (size_t i = 0; ok && i < count; i++)
        ok = add_mapping(&builder, properties, i);
    tdestroy(builder.opened, leave_source);
    if (ok && builder.series_end < source->shape.length[builder.series_axis])
        return refuse_missing(&builder, &builder.series_next);
    return ok && fit_selections(&builder) && composite_finish(source, error);
}

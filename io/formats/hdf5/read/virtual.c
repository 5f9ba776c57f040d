// Turns a virtual dataset's mappings into a mosaic. HDF5 itself would read them on one thread, and
// would give fill values, with success, for any source that it could not open.
#include "io/formats/hdf5/read/links.h"
#include "io/formats/hdf5/read/selection.h"

#include <inttypes.h>
#include <limits.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    DEEPEST_NESTING = 16,
    // A numbered series ends at its first absent source. One this close behind shows a gap.
    SERIES_LOOKAHEAD = 16
};

typedef struct {
    char file[PATH_MAX], dataset[PATH_MAX];
} SourceName;

typedef struct {
    SourceName name; // %b stands for the number of a block, and %% for %.
    hid_t outer, inner;
} Mapping;

typedef struct {
    Catalog *catalog;
    Source *source;
    int depth;
    void *opened; // A search tree of sources, since many mappings may share one.
    // The earliest place where a numbered series has ended.
    int64_t series_end;
    int series_axis;
    SourceName series_next;
    Error *error;
} Builder;

static bool refuse_mapping(const Builder *builder, const char *cause) {
    return error_refuse(builder->error, "cannot read the virtual dataset '%s' in '%s': %s",
                        builder->source->dataset, builder->source->holder, cause);
}

static bool refuse_missing(const Builder *builder, const SourceName *name) {
    return error_refuse(builder->error,
                        "the virtual dataset '%s' in '%s' lacks its source '%s' in '%s'; put that "
                        "file beside it, or name its folder in HDF5_VDS_PREFIX",
                        builder->source->dataset, builder->source->file->path, name->dataset,
                        name->file);
}

static bool add_piece(Builder *builder, const Mapping *mapping, const Selection *outer,
                      const Selection *inner, Source *from) {
    Source *source = builder->source;
    // HDF5's own length leaves out the endless sources that it could not find.
    for (int axis = 0; axis < AXES; axis++)
        source->shape.length[axis] =
            max_i64(source->shape.length[axis], span_end(&outer->span[axis]));
    if (selections_are_plain(outer, inner, from))
        return selections_add_pieces(source, outer, inner, from, builder->error);
    Piece piece = {.source = from,
                   .inner_axis = {0, 1, 2, 3, 4, 5},
                   .tangled = true,
                   .outer_selection = selection_copy(mapping->outer, outer, &source->shape),
                   .inner_selection = selection_copy(mapping->inner, inner, &from->shape)};
    memcpy(piece.outer, outer->span, sizeof piece.outer);
    return mosaic_add(source, &piece, builder->error) &&
           ((piece.outer_selection >= 0 && piece.inner_selection >= 0) ||
            refuse_mapping(builder, "HDF5 cannot copy one of its selections"));
}

// An endless mapping is as long as its source is.
static bool map_source(Builder *builder, const Mapping *mapping, Selection outer, Source *from) {
    Selection inner;
    bool fits = selection_read(mapping->inner, &from->shape, &inner);
    if (fits && outer.endless_axis >= 0 && inner.endless_axis >= 0) {
        Span *span = &inner.span[inner.endless_axis];
        span->length = span_count_below(span, from->shape.length[inner.endless_axis]);
        outer.span[outer.endless_axis].length = span->length;
        if (span->length == 0)
            return true;
    }
    int64_t voxels = fits ? selection_voxels(&inner, mapping->inner) : -1;
    fits = voxels >= 0 && voxels == selection_voxels(&outer, mapping->outer);
    for (int axis = 0; fits && axis < AXES; axis++)
        fits = span_end(&inner.span[axis]) <= from->shape.length[axis];
    if (!fits)
        return error_refuse(builder->error,
                            "the virtual dataset '%s' in '%s' does not fit its source '%s' in "
                            "'%s', which is %s; make the virtual dataset again",
                            builder->source->dataset, builder->source->holder, from->dataset,
                            from->holder, shape_text(&from->shape).text);
    return voxels == 0 || add_piece(builder, mapping, &outer, &inner, from);
}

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

// As catalog_locate().
static const char *locate(Builder *builder, const Mapping *mapping, int64_t block,
                          SourceName *name) {
    expand(mapping->name.file, block, name->file);
    expand(mapping->name.dataset, block, name->dataset);
    const char *holder = builder->source->file->path;
    if (strcmp(name->file, ".") == 0)
        return holder;
    return catalog_locate(builder->catalog, holder, name->file, "HDF5_VDS_PREFIX", builder->error);
}

static int compare_sources(const void *a, const void *b) {
    const Source *x = a, *y = b;
    int order = strcmp(x->holder, y->holder);
    return order ? order : strcmp(x->dataset, y->dataset);
}

static Source *open_once(Builder *builder, const char *path, const char *dataset) {
    Source key = {.holder = path, .dataset = dataset};
    Source **known = tfind(&key, &builder->opened, compare_sources);
    if (known)
        return *known;
    Source *from = source_open(builder->catalog, path, dataset, builder->source, builder->depth + 1,
                               builder->error);
    if (!from && builder->depth == 0)
        error_prefix(builder->error,
                     "a source of the virtual dataset '%s' in '%s': ", builder->source->dataset,
                     builder->source->holder);
    if (from && !tsearch(from, &builder->opened, compare_sources)) {
        error_set(builder->error, STATUS_FAILED, "out of host memory for virtual sources");
        return NULL;
    }
    return from;
}

static bool add_block(Builder *builder, const Mapping *mapping, const Selection *outer,
                      int64_t block) {
    SourceName name;
    const char *path = locate(builder, mapping, block, &name);
    if (!path || !*path)
        return path && refuse_missing(builder, &name);
    Source *from = open_once(builder, path, name.dataset);
    return from && map_source(builder, mapping, *outer, from);
}

// A series numbered by its files counts a damaged file as present, so that it is refused.
static bool series_has(Builder *builder, const Mapping *mapping, int64_t block, bool *present) {
    SourceName name;
    const char *path = locate(builder, mapping, block, &name);
    *present = path && *path &&
               (!strstr(mapping->name.dataset, "%b") || dataset_may_exist(path, name.dataset));
    return path != NULL;
}

static bool add_series(Builder *builder, const Mapping *mapping, Selection outer) {
    hsize_t start[AXES], stride[AXES], count[AXES], size[AXES];
    if (H5Sget_regular_hyperslab(mapping->outer, start, stride, count, size) < 0)
        return refuse_mapping(builder, hdf5_cause().text);
    int axis = outer.endless_axis, i = axis - (AXES - builder->source->shape.rank);
    outer.endless_axis = -1;
    for (int64_t block = 0;; block++) {
        outer.span[axis] =
            span_dense((int64_t)start[i] + block * (int64_t)stride[i], (int64_t)size[i]);
        bool present = block == 0;
        for (int ahead = 0; !present && ahead <= SERIES_LOOKAHEAD; ahead++)
            if (!series_has(builder, mapping, block + ahead, &present))
                return false;
        if (present && !add_block(builder, mapping, &outer, block))
            return false;
        if (present)
            continue;
        if (outer.span[axis].start >= builder->series_end)
            return true;
        builder->series_end = outer.span[axis].start;
        builder->series_axis = axis;
        return locate(builder, mapping, block, &builder->series_next) != NULL;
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

static bool add_mapping(Builder *builder, hid_t properties, size_t index) {
    Mapping mapping = {.outer = H5Pget_virtual_vspace(properties, index)};
    Selection outer;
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
static bool fit_selections(const Builder *builder) {
    const Source *source = builder->source;
    hsize_t dims[AXES];
    hdf5_dims(source->shape.length, source->shape.rank, dims);
    for (size_t i = 0; i < source->mosaic->count; i++) {
        const Piece *piece = &source->mosaic->pieces[i];
        if (piece->tangled &&
            H5Sset_extent_simple(piece->outer_selection, source->shape.rank, dims, NULL) < 0)
            return refuse_mapping(builder, hdf5_cause().text);
    }
    return true;
}

static void leave_source(void *source) {
    (void)source; // The catalog owns it.
}

bool virtual_open(Catalog *catalog, Source *source, hid_t properties, int depth, Error *error) {
    Builder builder = {catalog, source, depth, .series_end = ENDLESS, .error = error};
    size_t count;
    if (depth >= DEEPEST_NESTING)
        return refuse_mapping(&builder, "it is its own source, or nested more than 16 deep");
    if (H5Pget_virtual_count(properties, &count) < 0)
        return refuse_mapping(&builder, hdf5_cause().text);
    bool ok = mosaic_begin(source, error);
    for (size_t i = 0; ok && i < count; i++)
        ok = add_mapping(&builder, properties, i);
    tdestroy(builder.opened, leave_source);
    if (ok && builder.series_end < source->shape.length[builder.series_axis])
        return refuse_missing(&builder, &builder.series_next);
    return ok && fit_selections(&builder) && mosaic_finish(source, error);
}

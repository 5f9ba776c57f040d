#include "src/steps/storage.h"

#include "src/job/limits.h"
#include "src/job/output_name.h"
#include "src/steps/axes.h"
#include "src/steps/format_fit.h"
#include "src/steps/tiff_storage.h"
#include "src/steps/zarr_storage.h"

#include <string.h>

enum { CHUNK_BYTES = 1 << 20, CHUNK_ROW = 1024, DEFAULT_LEVEL = 1 };

// Doubles the axes from `last` down to `first` in turn, while the chunk stays within `voxels`.
static void chunk_grow(int64_t chunk[AXES], const Shape *shape, int first, int last,
                       int64_t voxels) {
    for (bool grew = true; grew;) {
        grew = false;
        for (int axis = last; axis >= first; axis--) {
            int64_t longer = min_i64(2 * chunk[axis], shape->length[axis]);
            if (longer > chunk[axis] && extent_voxels(chunk) / chunk[axis] * longer <= voxels) {
                chunk[axis] = longer;
                grew = true;
            }
        }
    }
}

// Long rows, and about square across them: frames and sinograms then cost the same to read, and
// blocks of either kind hold whole chunks without growing large.
static void chunk_choose(int64_t chunk[AXES], const Shape *shape, DType type) {
    int64_t voxels = CHUNK_BYTES / dtype_size(type);
    chunk_grow(chunk, shape, LAST_AXIS, LAST_AXIS, CHUNK_ROW);
    chunk_grow(chunk, shape, LAST_AXIS - 2, LAST_AXIS - 1, voxels);
    for (int axis = LAST_AXIS; axis >= 0; axis--)
        chunk_grow(chunk, shape, axis, axis, voxels);
    // An edge chunk is encoded whole, so share each axis out evenly.
    for (int axis = 0; axis < AXES; axis++)
        chunk[axis] = divide_up(shape->length[axis], divide_up(shape->length[axis], chunk[axis]));
}

static bool chunk_read(const Value *chunks, const Shape *shape, DType type, int64_t chunk[AXES],
                       Warnings *warnings, Error *error) {
    if (!shape_check_each_axis(shape, chunks, error))
        return false;
    for (int i = 0, axis = shape_first_axis(shape); axis < AXES; i++, axis++)
        chunk[axis] = min_i64(list_integer(chunks, i), shape->length[axis]);
    int64_t bytes = extent_voxels(chunk) * dtype_size(type);
    if (bytes > MAX_CHUNK_BYTES)
        return value_refuse(chunks, error,
                            "a chunk would take %s, and must stay under 2 GiB; aim at about 1 MiB",
                            size_text(bytes).text);
    Box whole = shape_box(shape);
    if (bytes < 4096 && box_tile_count(&whole, chunk) > 1000000)
        warnings_add(warnings,
                     "output.chunks gives over a million chunks of only %s, which are slow to "
                     "write and to read; aim at about 1 MiB",
                     size_text(bytes).text);
    return true;
}

static void compression_choose(const Value *output, OutputFormat format, const Shape *shape,
                               Storage *storage, Warnings *warnings) {
    Compression usual = format_traits(format)->usual_compression;
    Compression compression = (Compression)table_integer(output, "compression", usual);
    bool has_options = compression_has_options(compression);
    if (!has_options && (table_find(output, "level") || table_integer(output, "shuffle", false)))
        warnings_add(warnings, "output.level and output.shuffle have no effect %s",
                     compression == COMPRESSION_NONE ? "without output.compression"
                                                     : "on bitshuffle-lz4");
    if (compression == COMPRESSION_NONE)
        return;
    if (shape->rank == 0) {
        if (table_find(output, "compression"))
            warnings_add(warnings, "the result is a single number, so it is stored uncompressed");
        return;
    }
    storage->chunked = true;
    storage->compression = compression;
    storage->level =
        has_options ? (int)table_integer(output, "level", DEFAULT_LEVEL) : DEFAULT_LEVEL;
    storage->shuffle = has_options && table_integer(output, "shuffle", true);
}

// Each index of the first axis gets a file.
static bool slices_choose(const Value *output, const Shape *shape, const Axes *axes, DType type,
                          Storage *storage, Warnings *warnings, Error *error) {
    memcpy(storage->per_file, shape->length, sizeof storage->per_file);
    storage->per_file[shape_first_axis(shape)] = 1;
    storage->sharded = storage->chunked;
    PageShape page = tiff_page_shape(shape, axes, shape->rank - 1);
    return tiff_storage_choose(output, page, type, storage, warnings, error);
}

bool storage_choose(const Value *output, const Shape *shape, const Axes *axes, DType type,
                    Storage *storage, Warnings *warnings, Error *error) {
    OutputFormat format = output_name_format(output);
    if (!format_fit_check(output, format, shape, type, warnings, error))
        return false;
    const Value *chunks = table_find(output, "chunks");
    *storage = (Storage){.chunked = chunks != NULL, .chunk = {1, 1, 1, 1, 1, 1}};
    compression_choose(output, format, shape, storage, warnings);
    if (chunks && !chunk_read(chunks, shape, type, storage->chunk, warnings, error))
        return false;
    switch (format) {
    case FORMAT_ZARR:
    case FORMAT_OME_ZARR: return zarr_storage_choose(output, shape, axes, type, storage, error);
    case FORMAT_TIFF:
    case FORMAT_OME_TIFF:
        return tiff_storage_choose(output, tiff_page_shape(shape, axes, shape->rank), type, storage,
                                   warnings, error);
    case FORMAT_TIFF_SLICES:
        return slices_choose(output, shape, axes, type, storage, warnings, error);
    default:
        if (storage->chunked && !chunks)
            chunk_choose(storage->chunk, shape, type);
        return true;
    }
}

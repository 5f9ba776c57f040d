#include "io/formats/tiff/write/outline.h"

#include "io/file/file.h"
#include "io/file/stripes.h"
#include "io/file/transfer.h"
#include "io/formats/tiff/write/descriptions.h"

#include <stdlib.h>

typedef enum { DESCRIBED_FOR_IMAGEJ, DESCRIBED_FOR_OME, DESCRIBED_BY_SHAPE } DescriptionKind;

static bool has_single_axis(const Shape *shape) {
    for (int axis = AXES - shape->rank; axis < AXES; axis++)
        if (shape->length[axis] == 1)
            return true;
    return false;
}

// ImageJ also opens gzip, and finds a calibration only in its own description. So such pages get
// that too, unless it would lose an axis of length 1.
static DescriptionKind choose_description(const DescribedImage *image, Compression compression) {
    if (image->name)
        return DESCRIBED_FOR_OME;
    bool suits = compression == COMPRESSION_NONE ||
                 (compression == COMPRESSION_GZIP && !has_single_axis(&image->shape));
    return suits && imagej_can_describe(image) ? DESCRIBED_FOR_IMAGEJ : DESCRIBED_BY_SHAPE;
}

// The caller frees the text.
static char *describe(const DescribedImage *image, DescriptionKind kind, Error *error) {
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    bool ok = out != NULL;
    if (ok && kind == DESCRIBED_FOR_IMAGEJ)
        imagej_describe(image, out);
    else if (ok && kind == DESCRIBED_FOR_OME)
        ome_describe(image, out);
    else
        ok = ok && shape_describe(image, out);
    ok = ok && !ferror(out);
    if (out && fclose(out) == 0 && ok && text)
        return text;
    free(text);
    error_set(error, STATUS_FAILED, "out of host memory for a TIFF's description; ask for more");
    return NULL;
}

static PixelDensity density_in_unit(const Axis *axis, Unit unit) {
    return density_of_size(unit_is_length(axis->unit) ? axis_in_unit(axis, unit).size : axis->size);
}

// ImageJ takes the unit from its description. Other readers know only the tags' own units.
static void set_densities(PageTags *tags, const DescribedImage *image, DescriptionKind kind) {
    const Axis *y = &image->axes.axis[image->page.y_axis], *x = y + 1;
    Unit unit = kind == DESCRIBED_FOR_IMAGEJ ? imagej_length_unit(image) : UNIT_CENTIMETER;
    PixelDensity density_x = density_in_unit(x, unit), density_y = density_in_unit(y, unit);
    tags->is_per_centimeter = kind != DESCRIBED_FOR_IMAGEJ && unit_is_length(x->unit) &&
                              unit_is_length(y->unit) && density_x.numerator && density_y.numerator;
    if (kind == DESCRIBED_FOR_IMAGEJ || tags->is_per_centimeter) {
        tags->density_x = density_x;
        tags->density_y = density_y;
    }
}

static int64_t page_bytes(const TiffOutline *outline) {
    const PageShape *page = &outline->tags.page;
    return page->height * page->width * page->samples * dtype_size(outline->tags.type);
}

static int64_t one_directory_bytes(const TiffOutline *outline, bool is_big, bool is_first) {
    return directory_bytes(
        &(DirectorySpec){.tags = &outline->tags, .is_big = is_big, .is_first = is_first});
}

static TiffOutline *outline_new(const ArraySpec *array, const DescribedImage *image,
                                int64_t stripe_bytes, Error *error) {
    const Storage *storage = &array->storage;
    DescriptionKind kind = choose_description(image, storage->compression);
    char *description = describe(image, kind, error);
    TiffOutline *outline = description ? memory_new(1, sizeof *outline, error) : NULL;
    if (!outline) {
        free(description);
        return NULL;
    }
    PageShape page = image->page;
    *outline = (TiffOutline){
        .tags = {page, storage->chunked ? storage->chunk[page.y_axis] : page.height, array->type,
                 storage->compression, storage->predictor, .description = description,
                 .job_text = array->metadata ? array->metadata->job_text : NULL},
        .page_count = image_page_count(image),
        .offset = TIFF_HEADER_BYTES,
        .is_slice = image->is_slice,
        .must_be_big = kind == DESCRIBED_FOR_OME,
        .has_imagej_layout = kind == DESCRIBED_FOR_IMAGEJ && !storage->chunked};
    set_densities(&outline->tags, image, kind);
    int64_t front_bytes = image->is_slice ? 0 : one_directory_bytes(outline, true, true);
    if (!storage->chunked)
        outline->offset =
            round_up(TIFF_HEADER_BYTES + front_bytes,
                     stripes_alignment(stripe_bytes, outline->page_count * page_bytes(outline)));
    return outline;
}

// `rank` is the number of axes in one file.
static DescribedImage image_of(const ArraySpec *array, int rank) {
    DescribedImage image = {array->shape, array->type, array->axes,
                            .page = tiff_page_shape(&array->shape, &array->axes, rank)};
    image.shape.rank = rank;
    axes_name_by_default(&image.axes, array->shape.rank);
    return image;
}

TiffOutline *tiff_outline_of_array(const ArraySpec *array, int64_t stripe_bytes,
                                   const char *ome_name, Error *error) {
    DescribedImage image = image_of(array, array->shape.rank);
    image.name = ome_name;
    return outline_new(array, &image, stripe_bytes, error);
}

// Each slice has the size of the stacked axis, but not its origin, which is true only of the first.
TiffOutline *tiff_outline_of_slice(const ArraySpec *array, Error *error) {
    DescribedImage image = image_of(array, array->shape.rank - 1);
    int stacked = AXES - array->shape.rank;
    image.shape.length[stacked] = 1;
    image.axes.axis[stacked].has_origin = false;
    image.is_slice = true;
    return outline_new(array, &image, 0, error);
}

void tiff_outline_free(TiffOutline *outline) {
    if (outline)
        free((char *)outline->tags.description);
    free(outline);
}

// The directories of one file.
typedef struct {
    const TiffOutline *outline;
    const ChunkPlace *strips; // NULL if the pages are uncompressed.
    bool is_big;
    int64_t count;
    int64_t first, second; // Their offsets. The others follow the second with no gap.
} DirectoryChain;

// Also takes the number after the last, for which it gives the end of the chain.
static int64_t directory_offset(const DirectoryChain *chain, int64_t page) {
    return page == 0 ? chain->first
                     : chain->second +
                           (page - 1) * one_directory_bytes(chain->outline, chain->is_big, false);
}

static bool fits_classic(const DirectoryChain *chain) {
    return !chain->outline->must_be_big && directory_offset(chain, chain->count) <= UINT32_MAX;
}

static void encode_page(const DirectoryChain *chain, int64_t page, uint8_t *to) {
    const TiffOutline *outline = chain->outline;
    ChunkPlace whole = {.offset = outline->offset + page * page_bytes(outline),
                        .bytes = page_bytes(outline)};
    int64_t strips = outline->tags.page.height / outline->tags.strip_rows;
    directory_encode(
        &(DirectorySpec){&outline->tags, chain->is_big, page == 0,
                         chain->strips ? chain->strips + page * strips : &whole,
                         directory_offset(chain, page),
                         page + 1 < chain->count ? directory_offset(chain, page + 1) : 0},
        to);
}

// The directories go out in batches, so that memory does not grow with their number.
static bool write_chain(const DirectoryChain *chain, int descriptor, const char *path,
                        Error *error) {
    enum { BATCH_BYTES = 1 << 20 };
    int64_t first_bytes = one_directory_bytes(chain->outline, chain->is_big, true);
    int64_t bytes = one_directory_bytes(chain->outline, chain->is_big, false);
    int64_t batch = min_i64(chain->count, divide_up(BATCH_BYTES, bytes));
    uint8_t *buffer = memory_new((size_t)(max_i64(first_bytes, batch * bytes)), 1, error);
    if (!buffer)
        return false;
    header_encode(chain->is_big, chain->first, buffer);
    bool ok = transfer_write(descriptor, buffer, TIFF_HEADER_BYTES, 0, path, error);
    encode_page(chain, 0, buffer);
    ok = ok && transfer_write(descriptor, buffer, first_bytes, chain->first, path, error);
    for (int64_t page = 1; ok && page < chain->count; page += batch) {
        int64_t count = min_i64(batch, chain->count - page);
        for (int64_t i = 0; i < count; i++)
            encode_page(chain, page + i, buffer + i * bytes);
        ok = transfer_write(descriptor, buffer, count * bytes, directory_offset(chain, page), path,
                            error);
    }
    free(buffer);
    return ok;
}

// All directories follow the voxels, which end at `end`.
static DirectoryChain chain_behind(const TiffOutline *outline, const ChunkPlace *strips,
                                   int64_t end) {
    DirectoryChain chain = {outline, strips, .count = outline->page_count,
                            .first = round_up(end, 2)};
    chain.second = chain.first + one_directory_bytes(outline, false, true);
    chain.is_big = !fits_classic(&chain);
    chain.second = chain.first + one_directory_bytes(outline, chain.is_big, true);
    return chain;
}

// The first directory comes before the voxels.
static DirectoryChain chain_around(const TiffOutline *outline, int64_t end) {
    DirectoryChain chain = {outline, .count = outline->page_count, .first = TIFF_HEADER_BYTES,
                            .second = round_up(end, 2)};
    if (fits_classic(&chain))
        return chain;
    chain.is_big =
        !outline->has_imagej_layout || outline->offset + page_bytes(outline) > UINT32_MAX;
    chain.count = chain.is_big ? chain.count : 1;
    return chain;
}

bool tiff_outline_write(const TiffOutline *outline, int descriptor, const char *path,
                        Error *error) {
    int64_t end = outline->offset + outline->page_count * page_bytes(outline);
    DirectoryChain chain =
        outline->is_slice ? chain_behind(outline, NULL, end) : chain_around(outline, end);
    bool ends_in_voxels = !outline->is_slice && chain.count == 1;
    return file_resize(descriptor, ends_in_voxels ? end : directory_offset(&chain, chain.count),
                       path, error) &&
           write_chain(&chain, descriptor, path, error);
}

// The file may have grown past its strips, to the end of a huge page, so it is cut to size.
bool tiff_outline_write_index(const TiffOutline *outline, const PlacedChunks *strips,
                              int descriptor, const char *path, Error *error) {
    DirectoryChain chain = chain_behind(outline, strips->places, strips->end);
    return file_resize(descriptor, directory_offset(&chain, chain.count), path, error) &&
           write_chain(&chain, descriptor, path, error);
}

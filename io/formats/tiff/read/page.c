#include "io/formats/tiff/read/page.h"

#include <inttypes.h>
#include <stdio.h>

enum { COMPRESSION_CODE_LERC = 34887 }; // libtiff's headers name it only from 4.3.

typedef struct {
    int code;
    const char *name;
    CodecKind ours; // CODEC_UNKNOWN leaves it to libtiff.
} TiffCodec;

static const TiffCodec CODECS[] = {
    {1, "", CODEC_NONE},
    {COMPRESSION_ADOBE_DEFLATE, "deflate", CODEC_ZLIB},
    {COMPRESSION_DEFLATE, "deflate", CODEC_ZLIB},
    {COMPRESSION_ZSTD, "zstd", CODEC_ZSTD},
    {COMPRESSION_LZW, "lzw", CODEC_UNKNOWN},
    {COMPRESSION_PACKBITS, "packbits", CODEC_UNKNOWN},
    {COMPRESSION_LZMA, "lzma", CODEC_UNKNOWN},
    {COMPRESSION_JPEG, "jpeg", CODEC_UNKNOWN},
    {COMPRESSION_WEBP, "webp", CODEC_UNKNOWN},
    {COMPRESSION_CODE_LERC, "lerc", CODEC_UNKNOWN},
    {COMPRESSION_CCITTRLE, "ccitt", CODEC_UNKNOWN},
    {COMPRESSION_CCITTFAX3, "ccitt", CODEC_UNKNOWN},
    {COMPRESSION_CCITTFAX4, "ccitt", CODEC_UNKNOWN},
};

static const TiffCodec *find_codec(int code) {
    for (int i = 0; i < COUNT_OF(CODECS); i++)
        if (CODECS[i].code == code)
            return &CODECS[i];
    return NULL;
}

static int short_tag(const LibtiffHandle *handle, uint32_t tag) {
    uint16_t value = 0;
    (void)TIFFGetFieldDefaulted(handle->tiff, tag, &value);
    return value;
}

static int64_t long_tag(const LibtiffHandle *handle, uint32_t tag) {
    uint32_t value = 0;
    (void)TIFFGetFieldDefaulted(handle->tiff, tag, &value);
    return value;
}

static bool refuse_feature(const LibtiffHandle *handle, const char *feature, int64_t number,
                           Error *error) {
    return error_refuse(error,
                        "'%s' has %s %" PRId64 ", which volproc cannot read; save it again as a "
                        "plain TIFF, with tifffile or ImageJ",
                        handle->input->file->path, feature, number);
}

static bool is_packed(const TiffPage *page) {
    return page->bits != 8 * dtype_size(page->type);
}

// Packed samples are widened without scaling. libtiff takes 24 bits for three whole bytes in the
// file's order, and tifffile for packed bits, so they have no sure meaning.
static bool read_type(const LibtiffHandle *handle, TiffPage *page, Error *error) {
    int format = short_tag(handle, TIFFTAG_SAMPLEFORMAT);
    int bits = page->bits = short_tag(handle, TIFFTAG_BITSPERSAMPLE);
    int doublings = (bits > 8) + (bits > 16) + (bits > 32);
    bool is_whole = bits == 8 << doublings, is_known;
    switch (format) {
    case SAMPLEFORMAT_VOID:
    case SAMPLEFORMAT_UINT:
        page->type = (DType)(DTYPE_U8 + 2 * doublings);
        is_known = is_whole || (bits > 0 && bits < 32 && bits != 24);
        break;
    case SAMPLEFORMAT_INT:
        page->type = (DType)(DTYPE_I8 + 2 * doublings);
        is_known = is_whole;
        break;
    case SAMPLEFORMAT_IEEEFP:
        page->type = (DType)(DTYPE_F16 + doublings - 1);
        is_known = is_whole && bits > 8;
        break;
    default: return refuse_feature(handle, "complex samples, of format", format, error);
    }
    return is_known || refuse_feature(handle, "samples whose number of bits is", bits, error);
}

static bool read_geometry(const LibtiffHandle *handle, TiffPage *page, Error *error) {
    int64_t samples = short_tag(handle, TIFFTAG_SAMPLESPERPIXEL), *length = page->length;
    bool is_planar = short_tag(handle, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
    length[PAGE_PLANES] = is_planar ? samples : 1;
    length[PAGE_Y] = long_tag(handle, TIFFTAG_IMAGELENGTH);
    length[PAGE_X] = long_tag(handle, TIFFTAG_IMAGEWIDTH);
    length[PAGE_SAMPLES] = is_planar ? 1 : samples;
    page->is_tiled = TIFFIsTiled(handle->tiff);
    page->chunk[PAGE_PLANES] = 1;
    page->chunk[PAGE_Y] = page->is_tiled
                              ? long_tag(handle, TIFFTAG_TILELENGTH)
                              : min_i64(length[PAGE_Y], long_tag(handle, TIFFTAG_ROWSPERSTRIP));
    page->chunk[PAGE_X] = page->is_tiled ? long_tag(handle, TIFFTAG_TILEWIDTH) : length[PAGE_X];
    page->chunk[PAGE_SAMPLES] = length[PAGE_SAMPLES];
    int64_t depth =
        max_i64(long_tag(handle, TIFFTAG_IMAGEDEPTH), long_tag(handle, TIFFTAG_TILEDEPTH));
    if (depth > 1)
        return refuse_feature(handle, "volumetric pages, of depth", depth, error);

    double voxels = 1, chunks = 1;
    for (int axis = 0; axis < PAGE_AXES; axis++) {
        voxels *=
            length[axis] && page->chunk[axis] ? (double)(length[axis] + page->chunk[axis]) : 0;
        chunks *= (double)divide_up(length[axis], max_i64(1, page->chunk[axis]));
    }
    // Each chunk has an offset in the file, so there are fewer of them than bytes.
    if (voxels == 0 || voxels > 0x1p52 || chunks > (double)handle->input->file->size)
        return error_refuse(error,
                            "'%s' is damaged: it cannot hold a page of %s; restore it from a good "
                            "copy",
                            handle->input->file->path, page_text(page).text);
    page->chunk_count = (int64_t)chunks;
    return true;
}

// JPEG stores colours as YCbCr, and libtiff turns them back into RGB if it is asked to.
static bool read_colours(const LibtiffHandle *handle, const TiffPage *page, Error *error) {
    uint16_t photometric = 0, across = 1, down = 1;
    (void)TIFFGetField(handle->tiff, TIFFTAG_PHOTOMETRIC, &photometric);
    if (photometric != PHOTOMETRIC_YCBCR)
        return true;
    if (page->compression == COMPRESSION_JPEG && page->length[PAGE_SAMPLES] == 3 &&
        TIFFSetField(handle->tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB))
        return true;
    (void)TIFFGetFieldDefaulted(handle->tiff, TIFFTAG_YCBCRSUBSAMPLING, &across, &down);
    return across * down == 1 ||
           refuse_feature(handle, "colours that are subsampled by", across * down, error);
}

static bool read_coding(const LibtiffHandle *handle, int64_t predictor, TiffPage *page,
                        Error *error) {
    page->compression = short_tag(handle, TIFFTAG_COMPRESSION);
    const TiffCodec *codec = find_codec(page->compression);
    if (!codec)
        return refuse_feature(handle, "the unknown compression", page->compression, error);
    page->needs_library =
        codec->ours == CODEC_UNKNOWN || short_tag(handle, TIFFTAG_FILLORDER) == FILLORDER_LSB2MSB;
    if (page->needs_library && !TIFFIsCODECConfigured((uint16_t)page->compression))
        return error_refuse(error,
                            "'%s' is compressed with %s, which this libtiff lacks; use a libtiff "
                            "that has it",
                            handle->input->file->path, codec->name);
    if (predictor > PREDICTOR_FLOATINGPOINT || (predictor > PREDICTOR_NONE && is_packed(page)))
        return refuse_feature(handle, "the predictor", predictor, error);
    page->predictor = (int)max_i64(predictor, PREDICTOR_NONE);
    page->is_swapped = TIFFIsByteSwapped(handle->tiff) && page->bits > 8 && !is_packed(page);
    return read_colours(handle, page, error);
}

static bool is_uncompressed(const TiffPage *page) {
    return find_codec(page->compression)->ours == CODEC_NONE;
}

int64_t page_chunk_bytes(const TiffPage *page, int64_t number) {
    int64_t rows = page->chunk[PAGE_Y], height = page->length[PAGE_Y];
    if (!page->is_tiled)
        rows = min_i64(rows, height - number % divide_up(height, rows) * rows);
    return rows * divide_up(page->chunk[PAGE_X] * page->chunk[PAGE_SAMPLES] * page->bits, 8);
}

// An uncompressed chunk may be followed by padding, which is left out.
PageChunk page_chunk(const LibtiffHandle *handle, const TiffPage *page, int64_t number) {
    PageChunk chunk = {(int64_t)TIFFGetStrileOffset(handle->tiff, (uint32_t)number),
                       (int64_t)TIFFGetStrileByteCount(handle->tiff, (uint32_t)number)};
    if (is_uncompressed(page))
        chunk.size = min_i64(chunk.size, page_chunk_bytes(page, number));
    return chunk;
}

// Writers leave out empty tiles on purpose, and those hold zeros unless GDAL names another value.
// A strip without bytes is more likely to come from a writer that died.
static bool check_chunk(const LibtiffHandle *handle, const TiffDirectory *directory,
                        const TiffPage *page, int64_t number, PageChunk chunk, Error *error) {
    if (chunk.size == 0 && page->is_tiled && directory->gdal_nodata.count == 0)
        return true;
    if (!tiff_check_range(handle->input, chunk.offset, chunk.size, "the end of a page's voxels",
                          error))
        return false;
    int64_t least = is_uncompressed(page) ? page_chunk_bytes(page, number) : 1;
    return (chunk.offset > 0 && chunk.size >= least) ||
           error_refuse(error,
                        "'%s' is incomplete: %s %" PRId64 " of a page of %s has only %" PRId64
                        " bytes; restore it from a good copy",
                        handle->input->file->path, page->is_tiled ? "tile" : "strip", number,
                        page_text(page).text, chunk.offset > 0 ? chunk.size : 0);
}

static bool read_places(const LibtiffHandle *handle, const TiffDirectory *directory, TiffPage *page,
                        Error *error) {
    bool is_contiguous = is_uncompressed(page) && !page->is_tiled && !page->needs_library &&
                         !is_packed(page) && page->predictor == PREDICTOR_NONE;
    int64_t start = page_chunk(handle, page, 0).offset;
    for (int64_t i = 0; i < page->chunk_count; i++) {
        PageChunk chunk = page_chunk(handle, page, i);
        if (!check_chunk(handle, directory, page, i, chunk, error))
            return false;
        is_contiguous = is_contiguous && chunk.offset == start + page->stored_bytes;
        page->stored_bytes += chunk.size;
    }
    page->contiguous_at = is_contiguous ? start : 0;
    return true;
}

bool page_open(LibtiffHandle *handle, const TiffInput *input, const TiffDirectory *directory,
               TiffPage *page, Error *error) {
    *page = (TiffPage){0};
    return libtiff_open(handle, input, directory->offset, error) &&
           read_type(handle, page, error) && read_geometry(handle, page, error) &&
           read_coding(handle, directory->predictor, page, error) &&
           read_places(handle, directory, page, error);
}

bool page_read(const TiffInput *input, const TiffDirectory *directory, TiffPage *page,
               Error *error) {
    LibtiffHandle handle;
    bool ok = page_open(&handle, input, directory, page, error);
    libtiff_close(&handle);
    return ok;
}

static int64_t bytes_of(const TiffPage *page, const int64_t length[PAGE_AXES]) {
    return length[0] * length[1] * length[2] * length[3] * dtype_size(page->type);
}

int64_t page_bytes(const TiffPage *page) {
    return bytes_of(page, page->length);
}

// libtiff puts the bytes of what it decompresses in this machine's order.
CodecChain page_chain(const TiffPage *page, bool *swapped) {
    CodecChain chain = {.chunk_bytes = (size_t)bytes_of(page, page->chunk)};
    *swapped = page->is_swapped && !page->needs_library;
    if (is_packed(page) || page->predictor != PREDICTOR_NONE) {
        chain.codec[chain.count++] =
            (Codec){.kind = is_packed(page)                           ? CODEC_PACKED_BITS
                            : page->predictor == PREDICTOR_HORIZONTAL ? CODEC_DIFFERENCES
                                                                      : CODEC_FLOAT_DIFFERENCES,
                    .element_bytes = (size_t)dtype_size(page->type),
                    .rows = {.pixels = (size_t)page->chunk[PAGE_X],
                             .samples = (size_t)page->chunk[PAGE_SAMPLES],
                             .bits = page->bits,
                             .is_swapped = *swapped}};
        *swapped = false;
    }
    if (!page->needs_library && !is_uncompressed(page))
        chain.codec[chain.count++] = (Codec){.kind = find_codec(page->compression)->ours};
    return chain;
}

bool pages_agree(const TiffPage *a, const TiffPage *b) {
    for (int axis = 0; axis < PAGE_AXES; axis++)
        if (a->length[axis] != b->length[axis])
            return false;
    return a->type == b->type && (a->bits == 1) == (b->bits == 1);
}

const char *page_type_name(const TiffPage *page) {
    return page->bits == 1 ? "bool" : dtype_name(page->type);
}

Text page_text(const TiffPage *page) {
    int first = page->length[PAGE_PLANES] > 1 ? PAGE_PLANES : PAGE_Y;
    int last = page->length[PAGE_SAMPLES] > 1 ? PAGE_SAMPLES : PAGE_X;
    Shape shape = shape_make(last + 1 - first, page->length + first);
    Text text;
    (void)snprintf(text.text, sizeof text.text, "%.100s, %s", shape_text(&shape).text,
                   page_type_name(page));
    return text;
}

Text page_codecs_text(const TiffPage *page) {
    const char *first = is_packed(page)                     ? "packed bits"
                        : page->predictor != PREDICTOR_NONE ? "predictor"
                                                            : "";
    const char *second = find_codec(page->compression)->name;
    Text text;
    (void)snprintf(text.text, sizeof text.text, "%s%s%s", first, *first && *second ? ", " : "",
                   second);
    return text;
}

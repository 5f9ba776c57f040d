#include "io/formats/tiff/read/directory.h"

#include "io/file/transfer.h"
#include "io/formats/tiff/job_tag.h"

#include <inttypes.h>
#include <string.h>
#include <tiff.h>

enum {
    MOST_ENTRIES = 4096, // As in libtiff.
    LONGEST_ENTRY = 20,
    TAG_STK_PLANES = 33629,
    TAG_LSM_INFO = 34412,
    TAG_GDAL_NODATA = 42113
};

bool tiff_has_signature(const uint8_t bytes[4]) {
    return memcmp(bytes, "II*\0", 4) == 0 || memcmp(bytes, "MM\0*", 4) == 0 ||
           memcmp(bytes, "II+\0", 4) == 0 || memcmp(bytes, "MM\0+", 4) == 0;
}

uint64_t tiff_number(const TiffInput *input, const uint8_t *bytes, int width) {
    uint64_t number = 0;
    for (int i = 0; i < width; i++)
        number = number << 8 | bytes[input->is_big_endian ? i : width - 1 - i];
    return number;
}

// An offset or a count. One that no file could reach is lowered, so that sums cannot overflow.
static int64_t bounded_number(const TiffInput *input, const uint8_t *bytes, int width) {
    uint64_t number = tiff_number(input, bytes, width), most = UINT64_C(1) << 56;
    return (int64_t)(number < most ? number : most);
}

static int offset_bytes(const TiffInput *input) {
    return input->is_bigtiff ? 8 : 4;
}

bool tiff_check_range(const TiffInput *input, int64_t offset, int64_t bytes, const char *what,
                      Error *error) {
    int64_t size = input->file->size;
    return (offset >= 0 && bytes >= 0 && offset <= size && bytes <= size - offset) ||
           error_refuse(error,
                        "'%s' is truncated or damaged: its %" PRId64
                        " bytes end before %s; restore it from a good copy",
                        input->file->path, size, what);
}

bool tiff_read_bytes(const TiffInput *input, void *data, int64_t bytes, int64_t offset,
                     const char *what, Error *error) {
    return tiff_check_range(input, offset, bytes, what, error) &&
           transfer_read(input->descriptor, data, bytes, offset, input->file->path, error);
}

bool tiff_input_start(TiffInput *input, const InputFile *file, int descriptor, Error *error) {
    *input = (TiffInput){.file = file, .descriptor = descriptor};
    uint8_t header[16];
    if (!tiff_read_bytes(input, header, sizeof header, 0, "the end of a TIFF header", error))
        return false;
    if (!tiff_has_signature(header))
        return error_refuse(error, "'%s' is not a TIFF file; replace it, or move it away",
                            file->path);
    input->is_big_endian = header[0] == 'M';
    input->is_bigtiff = tiff_number(input, header + 2, 2) == TIFF_VERSION_BIG;
    int width = offset_bytes(input);
    input->first_directory = bounded_number(input, header + width, width);
    return input->first_directory > 0 ||
           error_refuse(error,
                        "'%s' has no pages, as if its writer had not finished; restore it "
                        "from a good copy",
                        file->path);
}

// It is right for the types that the tags in TiffDirectory may have.
static int value_bytes(uint64_t type) {
    switch (type) {
    case TIFF_SHORT: return 2;
    case TIFF_LONG: return 4;
    case TIFF_RATIONAL:
    case TIFF_LONG8: return 8;
    default: return 1;
    }
}

// An entry has a tag, a type and a count, and then either its values or their offset.
static void take_entry(const TiffInput *input, const uint8_t *entry, int64_t entry_offset,
                       TiffDirectory *directory) {
    int width = offset_bytes(input);
    uint64_t type = tiff_number(input, entry + 2, 2);
    const uint8_t *field = entry + 4 + width;
    TagValues values = {entry_offset + 4 + width, bounded_number(input, entry + 4, width)};
    if (values.count * value_bytes(type) > width)
        values.offset = bounded_number(input, field, width);
    int64_t number = bounded_number(input, field, (int)min_i64(width, value_bytes(type)));
    TagValues fraction = type == TIFF_RATIONAL ? values : (TagValues){0};
    switch (tiff_number(input, entry, 2)) {
    case TIFFTAG_SUBFILETYPE: directory->subfile_type = number; break;
    case TIFFTAG_IMAGEWIDTH: directory->width = number; break;
    case TIFFTAG_IMAGELENGTH: directory->height = number; break;
    case TIFFTAG_IMAGEDESCRIPTION:
        directory->description[directory->description[0].count > 0] = values;
        break;
    case TIFFTAG_XRESOLUTION: directory->resolution[0] = fraction; break;
    case TIFFTAG_YRESOLUTION: directory->resolution[1] = fraction; break;
    case TIFFTAG_RESOLUTIONUNIT: directory->resolution_unit = number; break;
    case TIFFTAG_PREDICTOR: directory->predictor = number; break;
    case TAG_STK_PLANES: directory->stk_planes = values; break;
    case TAG_LSM_INFO: directory->lsm_info = values; break;
    case TAG_GDAL_NODATA: directory->gdal_nodata = values; break;
    case TIFF_TAG_JOB: directory->job = values; break;
    default: break;
    }
}

bool tiff_read_directory(const TiffInput *input, int64_t offset, TiffDirectory *directory,
                         Error *error) {
    static const char WHAT[] = "the end of a page's directory";
    int width = offset_bytes(input), count_bytes = input->is_bigtiff ? 8 : 2;
    int entry_bytes = 4 + 2 * width;
    uint8_t bytes[MOST_ENTRIES * LONGEST_ENTRY + 8];
    if (!tiff_read_bytes(input, bytes, count_bytes, offset, WHAT, error))
        return false;
    int64_t count = bounded_number(input, bytes, count_bytes), start = offset + count_bytes;
    if (count == 0 || count > MOST_ENTRIES)
        return error_refuse(error,
                            "'%s' is damaged: its directory at byte %" PRId64 " has %" PRId64
                            " tags; restore it from a good copy",
                            input->file->path, offset, count);
    if (!tiff_read_bytes(input, bytes, count * entry_bytes + width, start, WHAT, error))
        return false;
    *directory = (TiffDirectory){.offset = offset,
                                 .next = bounded_number(input, bytes + count * entry_bytes, width)};
    for (int64_t i = 0; i < count; i++)
        take_entry(input, bytes + i * entry_bytes, start + i * entry_bytes, directory);
    return true;
}

const char *tiff_read_text(const TiffInput *input, TagValues tag, Arena *arena, Error *error) {
    static const char WHAT[] = "the end of its description";
    if (tag.count == 0)
        return "";
    if (!tiff_check_range(input, tag.offset, tag.count, WHAT, error))
        return NULL;
    if (tag.count > MOST_TIFF_TEXT_BYTES) {
        error_set(error, STATUS_REFUSED, "the description in '%s' is longer than the limit of %s",
                  input->file->path, size_text(MOST_TIFF_TEXT_BYTES).text);
        return NULL;
    }
    char *text = arena_new(arena, (size_t)tag.count + 1, 1, error);
    return text && tiff_read_bytes(input, text, tag.count, tag.offset, WHAT, error) ? text : NULL;
}

static bool add_directory(const TiffInput *input, const TiffDirectory *first,
                          const TiffDirectory *page, DirectoryList *list, Error *error) {
    if (first && page->offset != first->offset) {
        bool differs = page->width != first->width || page->height != first->height;
        if (page->subfile_type & (FILETYPE_MASK | (differs ? FILETYPE_REDUCEDIMAGE : 0)))
            return true;
        if (differs)
            return error_refuse(error,
                                "page %zu of '%s' is %" PRId64 " x %" PRId64
                                ", but the first is %" PRId64 " x %" PRId64
                                "; the pages of a stack must have one shape",
                                list->count, input->file->path, page->height, page->width,
                                first->height, first->width);
    }
    int64_t *grown = memory_grow(list->offset, list->count, &list->capacity, sizeof *grown, error);
    if (!grown)
        return false;
    list->offset = grown;
    grown[list->count++] = page->offset;
    return true;
}

// A cycle is found by Brent's method: the walk returns to a landmark, which moves ahead whenever
// the number of steps has doubled.
bool tiff_list_directories(const TiffInput *input, const TiffDirectory *first, DirectoryList *list,
                           Error *error) {
    TiffDirectory directory = {.next = input->first_directory};
    for (int64_t steps = 1, landmark = 0; directory.next != 0; steps++) {
        if (directory.next == landmark)
            return error_refuse(error,
                                "'%s' is damaged: its directories form a cycle; restore it from a "
                                "good copy",
                                input->file->path);
        if (steps > MOST_TIFF_PAGES)
            return error_refuse(error, "'%s' has more pages than the limit of %d",
                                input->file->path, MOST_TIFF_PAGES);
        if ((steps & (steps - 1)) == 0)
            landmark = directory.next;
        if (!tiff_read_directory(input, directory.next, &directory, error) ||
            !add_directory(input, first, &directory, list, error))
            return false;
    }
    return true;
}

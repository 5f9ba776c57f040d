// Follows the chain of a TIFF file's directories, each of which describes one page. libtiff says
// how a page's voxels are stored (see page.h). This module reads the few tags that libtiff would
// hide or round: a second description, exact resolutions, vendors' tags, and a predictor beside a
// codec that usually has none. Any thread may call it.
#pragma once

#include "core/box.h"
#include "core/memory.h"
#include "io/file/input_files.h"

enum { MOST_TIFF_PAGES = 1 << 24, MOST_TIFF_TEXT_BYTES = 256 << 20 };

// An open file. Its descriptor belongs to the caller.
typedef struct {
    const InputFile *file;
    int descriptor;
    bool is_bigtiff, is_big_endian;
    int64_t first_directory;
} TiffInput;

// Where a tag's values lie in the file. The count is zero if the tag is absent.
typedef struct {
    int64_t offset, count;
} TagValues;

typedef struct {
    int64_t offset, next; // `next` is zero in the last directory.
    int64_t width, height, subfile_type, predictor, resolution_unit; // Zero if absent.
    TagValues description[2], resolution[2]; // The resolution in x, and then in y.
    TagValues job, lsm_info, stk_planes, gdal_nodata;
} TiffDirectory;

// The offsets of directories. It starts zeroed, and the caller frees `offset`.
typedef struct {
    int64_t *offset;
    size_t count, capacity;
} DirectoryList;

// Whether the first four bytes of a file are those of a TIFF or a BigTIFF.
bool tiff_has_signature(const uint8_t bytes[4]);

bool tiff_input_start(TiffInput *input, const InputFile *file, int descriptor, Error *error);

// Refuses the file as truncated unless it holds this range. `what` names the range.
bool tiff_check_range(const TiffInput *input, int64_t offset, int64_t bytes, const char *what,
                      Error *error);

// Reads a range that tiff_check_range() accepts.
bool tiff_read_bytes(const TiffInput *input, void *data, int64_t bytes, int64_t offset,
                     const char *what, Error *error);

// An unsigned number of `width` bytes in the file's byte order.
uint64_t tiff_number(const TiffInput *input, const uint8_t *bytes, int width);

bool tiff_read_directory(const TiffInput *input, int64_t offset, TiffDirectory *directory,
                         Error *error);

// A text in the arena, which is empty if the tag is absent.
const char *tiff_read_text(const TiffInput *input, TagValues tag, Arena *arena, Error *error);

// Lists every directory, and refuses a chain that is cyclic or cut short. Given the `first` of
// them, it lists only the pages of one stack: it passes over thumbnails and masks, and refuses any
// other page whose size differs.
bool tiff_list_directories(const TiffInput *input, const TiffDirectory *first, DirectoryList *list,
                           Error *error);

#include "io/formats/mrc/header.h"

#include "core/version.h"

#include <byteswap.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

// A "file axis" is 0 for columns, 1 for rows and 2 for sections. A "cell axis" is 0 for X, 1 for Y
// and 2 for Z. The standard's own names are in the comments.
typedef struct {
    int32_t length[3]; // NX, NY, NZ: by file axis.
    int32_t mode;
    int32_t start[3];     // NXSTART...: by file axis.
    int32_t sampling[3];  // MX, MY, MZ: the voxels in a cell, by cell axis.
    float cell[3];        // CELLA, in ångström.
    float angle[3];       // CELLB.
    int32_t cell_axis[3]; // MAPC, MAPR, MAPS: by file axis, and counted from 1.
    float min, max, mean;
    int32_t space_group;    // ISPG.
    int32_t extended_bytes; // NSYMBT.
    int32_t unused[3];
    int32_t version;
    int32_t unused_too[10];
    int32_t imod_stamp, imod_flags;
    int32_t unused_by_us[9];
    float origin[3]; // By cell axis.
    char mark[4];
    unsigned char machine_stamp[4];
    float deviation; // RMS.
    int32_t label_count;
    char label[10][80];
} MrcHeader;
_Static_assert(sizeof(MrcHeader) == MRC_HEADER_BYTES, "the header has no padding");

enum {
    GROUP_IMAGES = 0,
    GROUP_VOLUME = 1,
    GROUP_FIRST_STACK = 401, // These groups are for stacks of volumes, each of MZ sections.
    GROUP_LAST_STACK = 630,
    VERSION = 20141,
    STAMP_LITTLE_ENDIAN = 0x44,
    STAMP_BIG_ENDIAN = 0x11,
    IMOD_STAMP = 1146047817,
    IMOD_SIGNED_BYTES = 1,
    IMOD_STANDARD_ORIGIN = 4 // Without this flag, IMOD's origin has the opposite sign.
};

static const unsigned char OWN_STAMP =
    __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? STAMP_BIG_ENDIAN : STAMP_LITTLE_ENDIAN;

static const struct {
    int32_t mode;
    DType type;
} MODES[] = {{0, DTYPE_I8}, {1, DTYPE_I16}, {2, DTYPE_F32}, {6, DTYPE_U16}, {12, DTYPE_F16}};

// The number of the mode is small in either byte order, which tells the mark from a text that
// happens to have those letters there. So might the name of an object in an HDF5 file.
bool mrc_header_is_marked(const void *bytes) {
    const char *start = bytes;
    return memcmp(start + offsetof(MrcHeader, mark), "MAP", 3) == 0 &&
           memcmp(start, "\211HDF", 4) != 0 &&
           memcmp(start + offsetof(MrcHeader, mode) + 1, "\0", 2) == 0;
}

static MrcHeader header_load(const void *bytes, bool swapped) {
    uint32_t words[MRC_HEADER_BYTES / sizeof(uint32_t)];
    memcpy(words, bytes, sizeof words);
    for (size_t i = 0; swapped && i < offsetof(MrcHeader, mark) / sizeof *words; i++)
        words[i] = bswap_32(words[i]);
    MrcHeader header;
    memcpy(&header, words, sizeof header);
    return header;
}

static bool imod_lacks_flag(const MrcHeader *header, int flag) {
    return header->imod_stamp == IMOD_STAMP && !(header->imod_flags & flag);
}

static bool type_read(const MrcHeader *header, const char *path, DType *type, Error *error) {
    int32_t mode = header->mode;
    for (int i = 0; i < COUNT_OF(MODES); i++)
        if (MODES[i].mode == mode) {
            bool is_unsigned = mode == 0 && imod_lacks_flag(header, IMOD_SIGNED_BYTES);
            *type = is_unsigned ? DTYPE_U8 : MODES[i].type;
            return true;
        }
    const char *meaning = mode == 3 || mode == 4 ? "complex numbers"
                          : mode == 16           ? "RGB"
                          : mode == 101          ? "4 bits a voxel"
                                                 : "unknown";
    return error_refuse(error,
                        "'%s' has MRC mode %" PRId32 " (%s), which volproc does not read; convert "
                        "it to mode 0, 1, 2, 6 or 12",
                        path, mode, meaning);
}

static bool shape_read(const MrcHeader *header, const char *path, Shape *shape, Error *error) {
    int64_t sections = header->length[2], depth = header->sampling[2];
    int64_t lengths[] = {1, sections, header->length[1], header->length[0]};
    int rank = header->space_group == GROUP_IMAGES && sections == 1 ? 2 : 3;
    if (lengths[1] < 0 || lengths[2] < 0 || lengths[3] < 0 || header->extended_bytes < 0)
        return error_refuse(error,
                            "the MRC header of '%s' has a negative length; restore the file from "
                            "a good copy",
                            path);
    if (header->space_group >= GROUP_FIRST_STACK && header->space_group <= GROUP_LAST_STACK) {
        if (depth < 1 || sections % depth != 0)
            return error_refuse(error,
                                "'%s' is marked as a stack of volumes of %" PRId64 " sections, but "
                                "has %" PRId64 " in all; correct MZ or ISPG in its MRC header",
                                path, depth, sections);
        rank = 4;
        lengths[0] = sections / depth;
        lengths[1] = depth;
    }
    *shape = shape_make(rank, lengths + 4 - rank);
    return true;
}

// Programs that have no use for the mapping leave it zero.
static int cell_axis_of(const MrcHeader *header, int file_axis) {
    unsigned seen = 0;
    for (int i = 0; i < 3; i++)
        if (header->cell_axis[i] >= 1 && header->cell_axis[i] <= 3)
            seen |= 1U << (header->cell_axis[i] - 1);
    return seen == 7 ? header->cell_axis[file_axis] - 1 : file_axis;
}

// A map's place is given by ORIGIN or, where that is zero, by the index at which it starts.
static Axis axis_read(const MrcHeader *header, int file_axis) {
    int along = cell_axis_of(header, file_axis);
    Axis axis = axis_named((char[]){"xyz"[along], '\0'});
    if (header->sampling[along] <= 0 || !(header->cell[along] > 0))
        return axis;
    axis_set_size(&axis, (double)header->cell[along] / header->sampling[along], UNIT_ANGSTROM);
    double sign = imod_lacks_flag(header, IMOD_STANDARD_ORIGIN) ? -1 : 1;
    if (header->origin[0] != 0 || header->origin[1] != 0 || header->origin[2] != 0)
        axis_set_origin(&axis, sign * (double)header->origin[along]);
    else if (header->start[0] != 0 || header->start[1] != 0 || header->start[2] != 0)
        axis_set_origin(&axis, header->start[file_axis] * axis.size);
    return axis;
}

static bool array_read(const void *bytes, bool swapped, int64_t file_bytes, const char *path,
                       MrcArray *array, Error *error) {
    MrcHeader header = header_load(bytes, swapped);
    *array = (MrcArray){.offset = MRC_HEADER_BYTES + (int64_t)header.extended_bytes};
    if (!type_read(&header, path, &array->type, error) ||
        !shape_read(&header, path, &array->shape, error))
        return false;
    array->swapped = swapped && dtype_size(array->type) > 1;
    for (int file_axis = 0; file_axis < 3; file_axis++)
        array->axes.axis[LAST_AXIS - file_axis] = axis_read(&header, file_axis);
    double needed = (double)array->offset + shape_voxels(&array->shape) * dtype_size(array->type);
    return needed <= (double)file_bytes ||
           error_refuse(error,
                        "'%s' is truncated: its MRC header calls for %.0f bytes (%s, %s), and it "
                        "has %" PRId64 "; restore the file from a good copy",
                        path, needed, shape_text(&array->shape).text, dtype_name(array->type),
                        file_bytes);
}

// The machine stamp may be absent or wrong. A header makes sense in only one byte order, so the
// stamp just says which to try first, and which to describe if both fail.
bool mrc_header_parse(const void *bytes, int64_t file_bytes, const char *path, MrcArray *array,
                      Error *error) {
    bool is_big_endian = header_load(bytes, false).machine_stamp[0] == STAMP_BIG_ENDIAN;
    bool swapped = is_big_endian != (OWN_STAMP == STAMP_BIG_ENDIAN);
    Error first = {0};
    return array_read(bytes, swapped, file_bytes, path, array, &first) ||
           array_read(bytes, !swapped, file_bytes, path, array, &(Error){0}) ||
           error_refuse(error, "%s", first.message);
}

// MRC2014 marks statistics as undetermined by putting them out of order.
static void statistics_put(MrcHeader *header, const MrcStatistics *statistics) {
    static const MrcStatistics undetermined = {.min = 0, .max = -1, .mean = -2, .deviation = -1};
    if (!isfinite(statistics->mean) || !isfinite(statistics->deviation))
        statistics = &undetermined;
    header->min = (float)statistics->min;
    header->max = (float)statistics->max;
    header->mean = (float)statistics->mean;
    header->deviation = (float)statistics->deviation;
}

// The last three axes are X, Y and Z as they stand. A cell of length 0 means an unknown size.
static void axes_put(MrcHeader *header, const MrcArray *array) {
    for (int i = 0; i < 3; i++) {
        Axis axis = axis_in_unit(&array->axes.axis[LAST_AXIS - i], UNIT_ANGSTROM);
        header->length[i] = header->sampling[i] = (int32_t)array->shape.length[LAST_AXIS - i];
        header->cell[i] = (float)(axis.size * header->sampling[i]);
        header->angle[i] = 90;
        header->cell_axis[i] = i + 1;
        header->origin[i] = (float)axis.origin;
    }
}

bool mrc_header_make(const MrcArray *array, const MrcStatistics *statistics, void *bytes,
                     Error *error) {
    const int64_t *length = array->shape.length;
    int64_t sections = length[LAST_AXIS - 3] * length[LAST_AXIS - 2];
    if (max_i64(sections, max_i64(length[LAST_AXIS - 1], length[LAST_AXIS])) > INT32_MAX)
        return error_refuse(error,
                            "MRC cannot hold the shape %s, since it counts only to 2^31 - 1; "
                            "choose another format",
                            shape_text(&array->shape).text);
    int rank = array->shape.rank;
    MrcHeader header = {.space_group = rank == 2   ? GROUP_IMAGES
                                       : rank == 3 ? GROUP_VOLUME
                                                   : GROUP_FIRST_STACK,
                        .version = VERSION,
                        .mark = {'M', 'A', 'P', ' '},
                        .machine_stamp = {OWN_STAMP, OWN_STAMP},
                        .label_count = 1};
    for (int i = 0; i < COUNT_OF(MODES); i++)
        if (MODES[i].type == array->type)
            header.mode = MODES[i].mode;
    axes_put(&header, array);
    header.length[2] = (int32_t)sections;
    statistics_put(&header, statistics);
    snprintf(header.label[0], sizeof header.label[0], "Made by volproc " VOLPROC_VERSION);
    memcpy(bytes, &header, sizeof header);
    return true;
}

// MRC, the format of electron microscopy: a header, and then the voxels in C order. The general
// readers and writers move the voxels, so this only reads and writes the header, on the main
// thread.
#include "io/array/findings.h"
#include "io/array/read/catalog.h"
#include "io/array/read/lone_array.h"
#include "io/file/file.h"
#include "io/file/peek.h"
#include "io/file/transfer.h"
#include "io/formats/mrc/statistics.h"

#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

extern const Format format_mrc;

static bool recognises(const FileHead *head, Error *error) {
    (void)error;
    _Static_assert(sizeof head->bytes >= MRC_HEADER_BYTES, "the head holds a whole header");
    return mrc_header_is_marked(head->bytes);
}

static bool list(const char *path, struct Listing *listing, Error *error) {
    return lone_array_list(&format_mrc, path, "contiguous", listing, error);
}

static bool header_read_once(Findings *findings, Source *source, char *header, Error *error) {
    static const char KIND[] = "MRC header";
    size_t size = MRC_HEADER_BYTES;
    const void *found = findings_take(findings, KIND, source->path, &size);
    if (found) {
        memcpy(header, found, size);
        return true;
    }
    if (!source_open_file(source, error) ||
        !transfer_read(source->open.descriptor, header, MRC_HEADER_BYTES, 0, source->path, error))
        return false;
    findings_add(findings, KIND, source->path, header, size);
    return true;
}

static bool probe(Catalog *catalog, Source *source, Error *error) {
    if (!lone_array_add_file(catalog, source, error))
        return false;
    int64_t size = source->file->size;
    if (size < MRC_HEADER_BYTES)
        return error_refuse(error,
                            "'%s' is truncated: it is shorter than an MRC header; restore the file "
                            "from a good copy",
                            source->path);
    char header[MRC_HEADER_BYTES];
    MrcArray array;
    if (!header_read_once(catalog->context->findings, source, header, error) ||
        !mrc_header_parse(header, size, source->path, &array, error))
        return false;
    source->shape = array.shape;
    source->type = array.type;
    source->axes = array.axes;
    source->swapped = array.swapped;
    lone_array_place(source, array.offset);
    if (size > array.offset + source->stored_bytes)
        warnings_add(catalog->warnings,
                     "'%s' has %" PRId64 " bytes more than its MRC header calls for, which are not "
                     "read; check that the header counts all sections",
                     source->path, size - array.offset - source->stored_bytes);
    return true;
}

static bool header_write(const ArrayFile *file, const MrcStatistics *statistics, Error *error) {
    const ArraySpec *spec = &file->array;
    const char *path = file->path.text;
    MrcArray array = {.shape = spec->shape, .type = spec->type, .axes = spec->axes};
    char header[MRC_HEADER_BYTES];
    if (!mrc_header_make(&array, statistics, header, error))
        return false;
    int descriptor = file_open(path, O_WRONLY, error);
    bool ok = descriptor >= 0 &&
              transfer_write(descriptor, header, sizeof header, 0, path, error) &&
              file_sync(descriptor, path, error);
    return file_close(descriptor, ok, path, error);
}

static bool create(const ArrayFile *file, bool appended, int64_t *offset, Error *error) {
    (void)appended; // Only chunks are.
    *offset = MRC_HEADER_BYTES;
    return file_resize_path(file->path.text, *offset + array_bytes(&file->array), error) &&
           header_write(file, &(MrcStatistics){.mean = NAN}, error);
}

static bool summarise(const ArrayFile *file, Error *error) {
    MrcStatistics statistics;
    return mrc_statistics_find(file, &statistics, error) &&
           ranks_agree(file->ranks,
                       file->ranks->rank != 0 || header_write(file, &statistics, error), error);
}

static const FormatReading reading = {.recognises = recognises,
                                      .list = list,
                                      .resolve = lone_array_resolve,
                                      .match = lone_array_match,
                                      .shares_findings = true,
                                      .probe = probe};
static const FormatWriting writing = {.create = create, .summarise = summarise};

const Format format_mrc = {.name = "mrc", .reading = &reading, .writing = &writing};

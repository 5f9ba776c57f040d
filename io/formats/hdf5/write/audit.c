#include "io/formats/hdf5/write/audit.h"

#include "io/file/transfer.h"
#include "io/formats/hdf5/input_driver.h"
#include "io/formats/hdf5/util.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

enum {
    // A few chunks are enough, since a library that stored a wrong address would do so for all.
    SAMPLES = 4,
    COMPARED_BYTES = 1 << 16
};

typedef struct {
    const ChunkSource *source;
    const char *path;
    hid_t dataset;
    Error *defect;
} Audit;

void chunk_source_corner(const ChunkSource *source, const ChunkPlace *place, hsize_t *corner) {
    const ArraySpec *array = &source->file->array;
    hdf5_dims(array_chunk_box(array, place->number).start, array->shape.rank, corner);
}

static bool reject_chunk(const Audit *audit, const ChunkPlace *place) {
    return error_fail(audit->defect,
                      "HDF5 %d.%d does not find chunk %" PRId64 " of '%s' as it was written",
                      H5_VERS_MAJOR, H5_VERS_MINOR, place->number, audit->path);
}

static bool check_bytes(const Audit *audit, const hsize_t *corner, const ChunkPlace *place,
                        Error *error) {
    const ChunkSource *source = audit->source;
    uint32_t skipped = 0;
    if (!hdf5_read_chunk(audit->dataset, corner, source->spare, place->bytes, &skipped) || skipped)
        return reject_chunk(audit, place);
    char written[COMPARED_BYTES];
    for (int64_t done = 0; done < place->bytes; done += COMPARED_BYTES) {
        int64_t bytes = min_i64(COMPARED_BYTES, place->bytes - done);
        if (!transfer_read(source->descriptor, written, bytes, place->offset + done,
                           source->file->path.text, error))
            return false;
        if (memcmp(written, source->spare + done, (size_t)bytes) != 0)
            return reject_chunk(audit, place);
    }
    return true;
}

static bool check_chunks(const Audit *audit, Error *error) {
    const PlacedChunks *chunks = audit->source->chunks;
    int64_t spacing = divide_up(chunks->count, SAMPLES);
    for (int64_t i = 0; i < chunks->count; i++) {
        const ChunkPlace *place = &chunks->places[i];
        hsize_t corner[AXES], bytes = 0;
        chunk_source_corner(audit->source, place, corner);
        if (H5Dget_chunk_storage_size(audit->dataset, corner, &bytes) < 0 ||
            bytes != (hsize_t)place->bytes)
            return reject_chunk(audit, place);
        bool is_sample = i % spacing == 0 || i == chunks->count - 1;
        if (is_sample && !check_bytes(audit, corner, place, error))
            return false;
    }
    return true;
}

static bool reject_file(const Audit *audit) {
    return error_fail(audit->defect, "cannot read '%s' back: %s", audit->path, hdf5_cause().text);
}

bool audit_index(const ChunkSource *source, const char *path, Error *defect, Error *error) {
    // The input driver does not count a file that has vanished as a failure to read.
    if (access(path, R_OK) != 0)
        return error_fail(error, "cannot open '%s': %s", path, strerror(errno));
    Audit audit = {source, path, H5I_INVALID_HID, defect};
    hid_t root = H5Fopen(path, H5F_ACC_RDONLY, input_driver_access());
    if (root >= 0)
        audit.dataset = H5Dopen2(root, source->file->array.dataset, H5P_DEFAULT);
    bool ok = audit.dataset >= 0 ? check_chunks(&audit, error) : reject_file(&audit);
    hdf5_release(audit.dataset);
    hdf5_release(root);
    return input_driver_check(ok, error);
}

#include "io/formats/hdf5/write/audit.h"

#include "io/file/transfer.h"
#include "io/formats/hdf5/input_driver.h"
#include "io/formats/hdf5/util.h"
#include "io/resume/partial_files.h"

#include <inttypes.h>
#include <string.h>

// The driver has seen each chunk's address, and a library that stored another would do so for all.
enum { SAMPLES = 4, COMPARED_BYTES = 1 << 16 };

typedef struct {
    const Array *array;
    Path path;
    int file;
    hid_t dataset;
    char *spare;
} Audit;

static bool fail_chunk(const Audit *audit, const ChunkPlace *place, Error *error) {
    return error_fail(error,
                      "HDF5 %d.%d does not find chunk %" PRId64 " of '%s' as it was written; "
                      "please report this, and meanwhile write without chunks and compression",
                      H5_VERS_MAJOR, H5_VERS_MINOR, place->number, audit->path.text);
}

static bool check_bytes(const Audit *audit, const hsize_t *corner, const ChunkPlace *place,
                        Error *error) {
    uint32_t skipped = 0;
    if (!hdf5_read_chunk(audit->dataset, corner, audit->spare, place->bytes, &skipped) || skipped)
        return fail_chunk(audit, place, error);
    char written[COMPARED_BYTES];
    for (int64_t done = 0; done < place->bytes; done += COMPARED_BYTES) {
        int64_t bytes = min_i64(COMPARED_BYTES, place->bytes - done);
        if (!posix_read(audit->file, written, bytes, place->offset + done, audit->path.text, error))
            return false;
        if (memcmp(written, audit->spare + done, (size_t)bytes) != 0)
            return fail_chunk(audit, place, error);
    }
    return true;
}

static bool check_chunks(const Audit *audit, const ChunkPlace *places, Error *error) {
    int64_t count = array_chunk_count(audit->array), spacing = divide_up(count, SAMPLES);
    for (int64_t i = 0; i < count; i++) {
        hsize_t corner[AXES], bytes = 0;
        array_chunk_corner(audit->array, i, corner);
        if (H5Dget_chunk_storage_size(audit->dataset, corner, &bytes) < 0 ||
            bytes != (hsize_t)places[i].bytes)
            return fail_chunk(audit, &places[i], error);
        if ((i % spacing == 0 || i == count - 1) && !check_bytes(audit, corner, &places[i], error))
            return false;
    }
    return true;
}

bool audit_index(const Array *array, int file, const char *dataset, const ChunkPlace *places,
                 void *spare, Error *error) {
    Audit audit = {array, partial_data(array->output), file, H5I_INVALID_HID, spare};
    Error cause = {0};
    hid_t stock = hdf5_open_to_read(audit.path.text, &cause);
    if (stock < 0)
        return input_driver_check(error_fail(error, "%s", cause.message), error);
    audit.dataset = H5Dopen2(stock, dataset, H5P_DEFAULT);
    bool ok = audit.dataset >= 0 ? check_chunks(&audit, places, error)
                                 : error_fail(error, "cannot read '%s' back: %s", audit.path.text,
                                              hdf5_cause().text);
    hdf5_release(audit.dataset);
    hdf5_release(stock);
    return input_driver_check(ok, error);
}

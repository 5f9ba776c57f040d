// Every function of the table ends with input_driver_check(). A read that failed inside HDF5 is
// then reported as what it was, and is not left behind for the next call.
#include "io/formats/hdf5/read/read.h"

#include "io/file/peek.h"
#include "io/formats/hdf5/input_driver.h"
#include "io/formats/hdf5/opening.h"
#include "io/formats/hdf5/read/irregular.h"
#include "io/formats/hdf5/read/listing.h"
#include "io/formats/hdf5/read/locate.h"
#include "io/formats/hdf5/read/names.h"
#include "io/formats/hdf5/read/probe.h"
#include "io/formats/hdf5/read/state.h"
#include "io/formats/hdf5/superblock.h"
#include "io/formats/hdf5/value.h"

#include <string.h>

// The signature is at the start, or behind a user block of 512 bytes times a power of two.
static bool recognises(const FileHead *head, Error *error) {
    enum { LEAST_USER_BLOCK = 512 };
    Superblock block;
    memcpy(&block, head->bytes, sizeof block);
    for (int64_t at = LEAST_USER_BLOCK; !superblock_has_signature(&block); at *= 2)
        if (head->size == 0 ||
            file_peek(head->path, at, &block, sizeof block, error) < sizeof block)
            return false;
    return true;
}

static bool list(const char *path, Listing *listing, Error *error) {
    return input_driver_check(datasets_list(path, listing, error), error);
}

static const char *resolve(const char *path, const char *dataset, Arena *arena, Error *error) {
    const char *name = dataset_resolve(path, dataset, arena, error);
    return input_driver_check(true, error) ? name : NULL;
}

static bool match(const char *path, const char *pattern, Names *matches, Arena *arena,
                  Error *error) {
    return input_driver_check(datasets_match(path, pattern, matches, arena, error), error);
}

static bool holds(const char *path, const char *pattern, Error *error) {
    bool is_found = datasets_hold(path, pattern, error);
    return input_driver_check(error->status == STATUS_DONE, error) && is_found;
}

static const char *read_job(const char *path, const char *dataset, Arena *arena, Error *error) {
    Error not_an_output = {0};
    hid_t file = hdf5_open_to_read(path, &not_an_output);
    hid_t object = file < 0 ? file : H5Oopen(file, dataset, H5P_DEFAULT);
    const char *text = object < 0 ? NULL : attribute_text(object, "volproc_job", arena, error);
    hdf5_release(object);
    hdf5_release(file);
    return input_driver_check(true, error) ? text : NULL;
}

static bool probe(Catalog *catalog, Source *source, Error *error) {
    return input_driver_check(probe_source(catalog, source, NULL, 0, error), error);
}

static bool locate(Source *source, ChunkBatch *batch, Error *error) {
    return input_driver_check(locate_chunks(source, batch, error), error);
}

static bool read_with_hdf5(const Source *source, hid_t dataset, const View *into, Error *error) {
    // Where the file asks for no fill, HDF5 leaves unwritten voxels as it finds them.
    memset(into->data, 0, (size_t)(box_voxels(&into->box) * dtype_size(into->type)));
    hid_t memory = hdf5_space_of_box(&into->box, source->shape.rank);
    hid_t type = hdf5_type_of(into->type);
    hid_t stored = memory < 0 ? memory : H5Dget_space(dataset);
    bool ok = (stored >= 0 && hdf5_select_box(stored, source->shape.rank, &into->box) &&
               H5Dread(dataset, type, memory, stored, H5P_DEFAULT, into->data) >= 0) ||
              state_fail_read(source, error);
    hdf5_release(stored);
    hdf5_release(memory);
    return ok;
}

static bool read_box(Source *source, const View *into, Error *error) {
    hid_t dataset = state_open_dataset(source, error);
    return input_driver_check(dataset >= 0 && read_with_hdf5(source, dataset, into, error), error);
}

static bool read_piece(const CompositePiece *piece, const View *into, const ReadCall *call,
                       Error *error) {
    return input_driver_check(irregular_read(piece, into, call, error), error);
}

const FormatReading hdf5_reading = {.recognises = recognises,
                                    .list = list,
                                    .resolve = resolve,
                                    .match = match,
                                    .holds = holds,
                                    .read_job = read_job,
                                    .reuse_openings = hdf5_reuse_openings,
                                    .probe = probe,
                                    .locate = locate,
                                    .read = read_box,
                                    .read_piece = read_piece,
                                    .release = state_release};

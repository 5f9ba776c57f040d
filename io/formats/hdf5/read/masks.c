#include "io/formats/hdf5/read/masks.h"

#include "io/formats/hdf5/read/locate.h"

static bool refuse_index(const Source *source, Error *error) {
    return error_refuse(error, "cannot list the chunks of '%s' in '%s', which may be corrupt: %s",
                        source->dataset, source->file->path, hdf5_cause().text);
}

// A chunk that was never written counts as having skipped every filter.
static bool mask_at(const Source *source, hid_t dataset, const Box *chunk, uint32_t *mask,
                    Error *error) {
    hsize_t corner[AXES];
    hdf5_dims(chunk->start, source->shape.rank, corner);
    LocatedChunk located = {.skipped = UINT32_MAX};
    bool ok = locate_size(dataset, corner, &located.size) &&
              (located.size == 0 || locate_bytes(dataset, corner, &located, error));
    *mask = located.skipped;
    return ok || refuse_index(source, error);
}

static bool mask_of_stored(const Source *source, hid_t dataset, hid_t space, int64_t number,
                           uint32_t *mask, Error *error) {
    hsize_t corner[AXES], size;
    haddr_t address;
    return H5Dget_chunk_info(dataset, space, (hsize_t)number, corner, mask, &address, &size) >= 0 ||
           refuse_index(source, error);
}

// HDF5 finds the nth stored chunk by walking past all those before it. That suits a sparse dataset;
// for any other it is quicker to look up every place in the grid of chunks.
static bool scan_masks(const Source *source, hid_t dataset, hid_t space, int place,
                       bool *is_skipped, Error *error) {
    enum { STEPS_PER_LOOKUP = 10 }; // A guess at how many steps of that walk cost one look-up.
    hsize_t stored;
    if (H5Dget_num_chunks(dataset, space, &stored) < 0)
        return refuse_index(source, error);
    Box whole = shape_box(&source->shape);
    int64_t places = box_tile_count(&whole, source->chunk);
    bool is_sparse = (double)stored * (double)stored <= STEPS_PER_LOOKUP * (double)places;
    int64_t count = is_sparse ? (int64_t)stored : places;
    *is_skipped = true;
    for (int64_t i = 0; *is_skipped && i < count; i++) {
        uint32_t mask = 0;
        Box chunk = box_tile(&whole, source->chunk, i);
        if (!(is_sparse ? mask_of_stored(source, dataset, space, i, &mask, error)
                        : mask_at(source, dataset, &chunk, &mask, error)))
            return false;
        *is_skipped = mask >> place & 1;
    }
    return true;
}

bool masks_all_skip(const Source *source, hid_t dataset, int place, bool *is_skipped,
                    Error *error) {
    hid_t space = H5Dget_space(dataset);
    bool ok = space >= 0 ? scan_masks(source, dataset, space, place, is_skipped, error)
                         : refuse_index(source, error);
    hdf5_release(space);
    return ok;
}

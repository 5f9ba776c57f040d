// Parses arbitrary text as a Zarr array's metadata and as OME-Zarr's attributes. If that describes
// an array, what follows the text's first zero byte is read as one of its files.
#include "io/formats/zarr/read/ome.h"
#include "io/formats/zarr/read/parse.h"
#include "io/formats/zarr/read/shard.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_DECODED_BYTES = 1 << 16, MOST_INDEXED_CHUNKS = 1 << 12 };

static void decode(const ZarrArray *array, Bytes stored) {
    if (array->chain.chunk_bytes > MOST_DECODED_BYTES)
        return;
    uint8_t *scratch = malloc(chain_scratch_bytes(&array->chain) + 1);
    const uint8_t *voxels;
    if (!scratch)
        abort();
    (void)chain_decode(&array->chain, 0, stored, scratch, NULL, &voxels);
    free(scratch);
}

// A place outside the file would make the decoder read beyond the input, which the sanitizers see.
static void read_shard(const ZarrArray *array, Bytes stored) {
    if (extent_voxels(array->cell) / extent_voxels(array->chunk) > MOST_INDEXED_CHUNKS)
        return;
    int descriptor = memfd_create("shard", 0);
    if (descriptor < 0 || write(descriptor, stored.data, stored.size) != (ssize_t)stored.size)
        abort();
    InputFile file = {.path = "shard", .size = (int64_t)stored.size};
    FileIndex *index = shard_read_index(array, &file, descriptor, &(Error){0});
    for (int64_t i = 0; index && i < index->count; i++) {
        StoredPlace place = index->places[i];
        if (place.size != PLACE_ABSENT)
            decode(array, (Bytes){stored.data + place.offset, (size_t)place.size});
    }
    file_index_release(index);
    (void)close(descriptor);
}

// The name of the last cell must lead back to it.
static void check_last_key(const ZarrArray *array) {
    Box whole = shape_box(&array->shape), all = box_round_out(&whole, array->cell), found;
    if (box_voxels(&whole) == 0)
        return;
    Box last = box_tile(&all, array->cell, box_tile_count(&all, array->cell) - 1);
    if (!zarr_array_find_cell(array, zarr_array_key(array, &last).text, &found) ||
        memcmp(&found, &last, sizeof last) != 0)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    size_t length = strnlen((const char *)data, size), skipped = length + (length < size);
    Bytes stored = {data + skipped, size - skipped};
    ZarrNode node = {.metadata = document_parse((const char *)data, length, "text", &(Error){0})};
    const char *level = ome_finest_level(node.metadata);
    for (int rank = 0; level && rank <= AXES; rank++)
        (void)ome_read_axes(node.metadata, level, rank, &(Axes){0});
    for (node.version = 2; node.metadata && node.version <= 3; node.version++) {
        ZarrArray array;
        if (!zarr_array_parse(&node, &array, &(Error){0}))
            continue;
        check_last_key(&array);
        (array.is_sharded ? read_shard : decode)(&array, stored);
    }
    zarr_node_close(&node);
    return 0;
}

#include "io/formats/zarr/read/shard.h"

#include "io/codec/crc32c.h"
#include "io/file/transfer.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

enum { ENTRY_BYTES = 16, CHECKSUM_BYTES = 4 };

// A chunk that is not stored has this for both its offset and its size.
#define NO_CHUNK UINT64_MAX

static bool fail_shard(const InputFile *file, const char *cause, Error *error) {
    return error_fail(error,
                      "the shard '%s' is corrupt or truncated: %s; restore it from a good copy",
                      file->path, cause);
}

static bool check_checksum(const uint8_t *entries, int64_t count, const InputFile *file,
                           Error *error) {
    uint32_t stored;
    memcpy(&stored, entries + count * ENTRY_BYTES, sizeof stored);
    return le32toh(stored) == crc32c(entries, (size_t)(count * ENTRY_BYTES)) ||
           fail_shard(file, "the CRC32C checksum of its index does not match", error);
}

static uint64_t take_number(const ZarrArray *array, const uint8_t *bytes) {
    uint64_t number;
    memcpy(&number, bytes, sizeof number);
    return array->shards.index_is_big_endian ? be64toh(number) : le64toh(number);
}

// From the number of an entry to that of its chunk in C order. They differ only where the whole
// shard is transposed.
static int64_t chunk_of_entry(const ZarrArray *array, int64_t entry) {
    static const StoredOrder PLAIN = {{0, 1, 2, 3, 4, 5}};
    if (memcmp(&array->shards.order, &PLAIN, sizeof PLAIN) == 0)
        return entry;
    int64_t place[AXES] = {0}, number = 0;
    for (int i = LAST_AXIS; i >= 0; i--) {
        int axis = array->shards.order.axis[i];
        int64_t chunks = array->cell[axis] / array->chunk[axis];
        place[axis] = entry % chunks;
        entry /= chunks;
    }
    for (int axis = 0; axis < AXES; axis++)
        number = number * (array->cell[axis] / array->chunk[axis]) + place[axis];
    return number;
}

// `room` is the part of the file that the index leaves for chunks.
static bool take_entries(const ZarrArray *array, const uint8_t *entries, StoredPlace room,
                         FileIndex *index) {
    uint64_t first = (uint64_t)room.offset, end = first + (uint64_t)room.size;
    for (int64_t i = 0; i < index->count; i++, entries += ENTRY_BYTES) {
        uint64_t offset = take_number(array, entries), size = take_number(array, entries + 8);
        bool is_absent = offset == NO_CHUNK && size == NO_CHUNK;
        if (!is_absent && (offset < first || offset > end || size > end - offset))
            return false;
        index->places[chunk_of_entry(array, i)] =
            is_absent ? (StoredPlace){0, PLACE_ABSENT}
                      : (StoredPlace){(int64_t)offset, (int64_t)size};
    }
    return true;
}

static bool fill_index(const ZarrArray *array, const InputFile *file, int descriptor,
                       FileIndex *index, Error *error) {
    const ShardLayout *layout = &array->shards;
    int64_t bytes = index->count * ENTRY_BYTES + (layout->index_has_checksum ? CHECKSUM_BYTES : 0);
    if (file->size < bytes)
        return fail_shard(file, "it is shorter than its index", error);
    StoredPlace room = {layout->index_is_first ? bytes : 0, file->size - bytes};
    uint8_t *entries = memory_new((size_t)bytes, 1, error);
    bool ok = entries &&
              transfer_read(descriptor, entries, bytes, layout->index_is_first ? 0 : room.size,
                            file->path, error) &&
              (!layout->index_has_checksum || check_checksum(entries, index->count, file, error)) &&
              (take_entries(array, entries, room, index) ||
               fail_shard(file, "its index places a chunk outside its data", error));
    free(entries);
    return ok;
}

FileIndex *shard_read_index(const ZarrArray *array, const InputFile *file, int descriptor,
                            Error *error) {
    FileIndex *index =
        file_index_new(extent_voxels(array->cell) / extent_voxels(array->chunk), error);
    if (!index || fill_index(array, file, descriptor, index, error))
        return index;
    file_index_release(index);
    return NULL;
}

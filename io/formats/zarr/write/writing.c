#include "io/formats/zarr/write/writing.h"

#include "io/array/write/appender.h"
#include "io/array/write/spread/grid.h"
#include "io/codec/crc32c.h"
#include "io/file/transfer.h"
#include "io/formats/zarr/write/metadata.h"

#include <endian.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Version 3 has "c/1/2", and version 2 "1/2". Version 2 would have "1.2" by default, but OME-Zarr
// demands slashes, and they keep any one folder from holding all chunks.
Path zarr_file_name(const ArrayFile *array, int64_t number) {
    const ArraySpec *spec = &array->array;
    Box box = grid_file_box(spec, number);
    char indices[AXES * 24] = "";
    int used = 0;
    for (int axis = AXES - spec->shape.rank; axis < AXES; axis++)
        used += snprintf(indices + used, sizeof indices - (size_t)used, "/%" PRId64,
                         box.start[axis] / spec->storage.per_file[axis]);
    if (spec->storage.zarr_version == 3)
        return path_printf("c%s", indices);
    return path_printf("%s", used > 0 ? indices + 1 : "0");
}

// The index has an offset and a size for each chunk, with all bits set for one that is absent. Its
// checksum ends the file.
bool zarr_write_shard_index(const SpreadFile *shard, Error *error) {
    const PlacedChunks *chunks = shard->chunks;
    size_t words = 2 * (size_t)grid_chunks_a_file(&shard->array->array);
    size_t bytes = words * sizeof(uint64_t);
    uint64_t *index = memory_new(words + 1, sizeof *index, error);
    if (!index)
        return false;
    memset(index, 0xff, bytes);
    for (const ChunkPlace *at = chunks->places; at < chunks->places + chunks->count; at++) {
        index[2 * at->number] = htole64((uint64_t)at->offset);
        index[2 * at->number + 1] = htole64((uint64_t)at->bytes);
    }
    index[words] = htole64(crc32c(index, bytes));
    bool ok = transfer_write(shard->descriptor, index, (int64_t)(bytes + sizeof(uint32_t)),
                             chunks->end, shard->path, error);
    free(index);
    return ok;
}

static const FolderWriting array_folder_writing = {ZARR_FILES, .describe = zarr_describe_store};
const FormatWriting zarr_writing = {.put = appender_put, .folder = &array_folder_writing};

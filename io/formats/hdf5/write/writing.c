#include "io/formats/hdf5/write/writing.h"

#include "io/array/write/appender.h"
#include "io/formats/hdf5/metadata/metadata.h"
#include "io/formats/hdf5/metadata/record.h"
#include "io/formats/hdf5/write/chunk_index.h"
#include "io/formats/hdf5/write/collective.h"
#include "io/formats/hdf5/write/create.h"
#include "io/formats/hdf5/write/offsets.h"
#include "io/formats/hdf5/write/ranges.h"

static bool check_metadata(const ArraySpec *arrays, int count, Error *error) {
    if (!record_input_is_hdf5(arrays->metadata))
        return true;
    Metadata *metadata = metadata_open(arrays, count, error);
    bool ok = metadata != NULL;
    metadata_close(metadata);
    return ok;
}

const FormatWriting hdf5_writing = {.check_metadata = check_metadata,
                                    .create = hdf5_create_output,
                                    .find_offsets = hdf5_find_offsets,
                                    .put = appender_put,
                                    .finish = hdf5_index_chunks,
                                    .rebuild = hdf5_rebuild_chunks,
                                    .summarise = hdf5_record_ranges,
                                    .collective = &hdf5_collective};

#include "io/formats/hdf5/write/writing.h"

#include "io/array/write/appender.h"
#include "io/formats/hdf5/metadata/metadata.h"
#include "io/formats/hdf5/metadata/record.h"
#include "io/formats/hdf5/write/chunk_index.h"
#include "io/formats/hdf5/write/collective.h"
#include "io/formats/hdf5/write/create.h"

static bool check_metadata(const MetadataSpec *spec, Error *error) {
    if (!record_input_is_hdf5(spec))
        return true;
    Metadata *metadata = metadata_open(spec, error);
    bool ok = metadata != NULL;
    metadata_close(metadata);
    return ok;
}

const FormatWriting hdf5_writing = {.check_metadata = check_metadata,
                                    .create = hdf5_create_output,
                                    .put = appender_put,
                                    .finish = hdf5_index_chunks,
                                    .collective = &hdf5_collective};

#include "io/formats/hdf5/write/writing.h"

#include "io/formats/hdf5/metadata/metadata.h"

static bool check_metadata(const MetadataSpec *spec, Error *error) {
    Metadata *metadata = metadata_open(spec, error);
    bool ok = metadata != NULL;
    metadata_close(metadata);
    return ok;
}

const FormatWriting hdf5_writing = {.check_metadata = check_metadata};

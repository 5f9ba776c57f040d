// The half of a Format that writes.
#pragma once

#include "core/error.h"
#include "io/array/output_spec.h"

typedef struct FormatWriting {
    bool (*check_metadata)(const MetadataSpec *metadata, Error *error);
} FormatWriting;

// Reads single fields of an array's metadata, and words the refusals that they share. The modules
// that parse an array use it.
#pragma once

#include "io/formats/zarr/read/array.h"
#include "io/formats/zarr/read/node.h"

typedef struct {
    const ZarrNode *node;
    ZarrArray *array;
    Error *error;
} ArrayParser;

// Says that the field `key` has this value, where it `must` be something else. Always false.
bool field_refuse(const ArrayParser *parser, const char *key, const json_t *value,
                  const char *must);

// Says that the array needs a `feature`, such as a "codec", of this name. Always false.
bool field_refuse_unknown(const ArrayParser *parser, const char *feature, const char *name);

// Reads one positive length for each of the array's axes, aligned to the right behind ones.
bool field_read_extent(const ArrayParser *parser, const char *key, const json_t *value,
                       int64_t extent[AXES]);

// Version 3 gives an extension as a bare name, or as an object with a name and a configuration.
const char *extension_name(const json_t *extension);
const json_t *extension_settings(const json_t *extension);

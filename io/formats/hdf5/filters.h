// HDF5's filters, and which of our codecs each one is. This is the only place that knows their
// numbers and the order of their parameters. It is plain arithmetic, for any thread.
#pragma once

#include "core/text.h"
#include "io/codec/codec.h"

// The numbers are those registered with The HDF Group.
typedef enum {
    FILTER_GZIP = 1,
    FILTER_SHUFFLE = 2,
    FILTER_FLETCHER32 = 3,
    FILTER_LZF = 32000,
    FILTER_BLOSC = 32001,
    FILTER_LZ4 = 32004,
    FILTER_BITSHUFFLE = 32008,
    FILTER_ZSTD = 32015
} FilterId;

// A dataset is created with only the last few of bitshuffle's parameters. The filter adds the rest.
enum { FILTER_PARAMETERS = 8, BITSHUFFLE_PARAMETERS = 5, BITSHUFFLE_GIVEN = 2 };

typedef struct {
    int id;
    unsigned parameter[FILTER_PARAMETERS]; // Zero where the file gives none.
} Hdf5Filter;

// Its kind is CODEC_UNKNOWN if only a plugin can decode the filter.
Codec filter_codec(const Hdf5Filter *filter);

// The filter that readers need for bitshuffle-LZ4 chunks with blocks of the default size.
Hdf5Filter filter_bitshuffle_lz4(unsigned element_bytes);

// The name that users know the filter by. `stored_name` is the one in the file, and may be empty.
Text filter_name(const Hdf5Filter *filter, const char *stored_name);

// The room that a stream of this filter needs once it is decoded, or 0 if that is not known.
size_t filter_decoded_size(const Hdf5Filter *filter, Bytes in);

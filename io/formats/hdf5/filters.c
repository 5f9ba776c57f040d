#include "io/formats/hdf5/filters.h"

#include <stdio.h>
#include <string.h>

// The places of the parameters that decoding needs.
enum {
    SHUFFLE_ELEMENT_BYTES = 0,
    LZF_CHUNK_BYTES = 2,
    BLOSC_SHUFFLE_KIND = 5,
    BLOSC_COMPRESSOR = 6,
    BITSHUFFLE_ELEMENT_BYTES = 2,
    BITSHUFFLE_BLOCK_ELEMENTS = 3,
    BITSHUFFLE_COMPRESSOR = 4
};

enum { BITSHUFFLE_USES_LZ4 = 2 };

// The first two parameters give the version of the filter whose format this is, as 0.4.
Hdf5Filter filter_bitshuffle_lz4(unsigned element_bytes) {
    return (Hdf5Filter){FILTER_BITSHUFFLE,
                        {0, 4, [BITSHUFFLE_ELEMENT_BYTES] = element_bytes,
                         [BITSHUFFLE_COMPRESSOR] = BITSHUFFLE_USES_LZ4}};
}

static Codec bitshuffle_codec(const unsigned *parameter) {
    static const CodecKind compressors[] = {CODEC_NONE, CODEC_UNKNOWN, CODEC_LZ4, CODEC_ZSTD};
    size_t width = parameter[BITSHUFFLE_ELEMENT_BYTES];
    unsigned number = parameter[BITSHUFFLE_COMPRESSOR];
    return (Codec){.kind = CODEC_BITSHUFFLE,
                   .element_bytes = width,
                   .block_bytes = width * parameter[BITSHUFFLE_BLOCK_ELEMENTS],
                   .block_compressor = number < (unsigned)COUNT_OF(compressors)
                                           ? compressors[number]
                                           : CODEC_UNKNOWN};
}

static Codec blosc_codec(const unsigned *parameter) {
    enum { LZ4 = 1, LZ4HC = 2, ZLIB = 4, SHUFFLES_BITS = 2 };
    unsigned number =
        parameter[BLOSC_SHUFFLE_KIND] == SHUFFLES_BITS ? 0 : parameter[BLOSC_COMPRESSOR];
    return (Codec){.kind = CODEC_BLOSC,
                   .block_compressor = number == LZ4 || number == LZ4HC ? CODEC_LZ4
                                       : number == ZLIB                 ? CODEC_ZLIB
                                                                        : CODEC_NONE};
}

Codec filter_codec(const Hdf5Filter *filter) {
    switch (filter->id) {
    case FILTER_GZIP: return (Codec){.kind = CODEC_ZLIB};
    case FILTER_SHUFFLE:
        return (Codec){.kind = CODEC_SHUFFLE,
                       .element_bytes = filter->parameter[SHUFFLE_ELEMENT_BYTES]};
    case FILTER_FLETCHER32: return (Codec){.kind = CODEC_FLETCHER32};
    case FILTER_LZF: return (Codec){.kind = CODEC_LZF};
    case FILTER_BLOSC: return blosc_codec(filter->parameter);
    case FILTER_LZ4: return (Codec){.kind = CODEC_LZ4};
    case FILTER_BITSHUFFLE: return bitshuffle_codec(filter->parameter);
    case FILTER_ZSTD: return (Codec){.kind = CODEC_ZSTD};
    default: return (Codec){.kind = CODEC_UNKNOWN};
    }
}

Text filter_name(const Hdf5Filter *filter, const char *stored_name) {
    Codec codec = filter_codec(filter);
    if (codec.kind == CODEC_BITSHUFFLE && codec.block_compressor != CODEC_NONE)
        return codec.block_compressor == CODEC_LZ4 ? (Text){"bitshuffle-lz4"}
                                                   : (Text){"bitshuffle-zstd"};
    switch (codec.kind) {
    case CODEC_ZLIB: return (Text){"gzip"};
    case CODEC_BLOSC: return (Text){"blosc"};
    case CODEC_LZ4: return (Text){"lz4"};
    case CODEC_BITSHUFFLE: return (Text){"bitshuffle"};
    case CODEC_ZSTD: return (Text){"zstd"};
    default: break;
    }
    Text name;
    int length = (int)strcspn(stored_name, ";:"); // Plugins append a web address.
    if (length > 0)
        snprintf(name.text, sizeof name.text, "%.*s", length, stored_name);
    else
        snprintf(name.text, sizeof name.text, "filter %d", filter->id);
    return name;
}

// An LZF stream does not say its size. The filter stores that of a chunk, to which we add a margin
// for what an earlier filter may have added.
size_t filter_decoded_size(const Hdf5Filter *filter, Bytes in) {
    Codec codec = filter_codec(filter);
    size_t chunk_bytes = filter->parameter[LZF_CHUNK_BYTES];
    return codec.kind == CODEC_LZF ? chunk_bytes + chunk_bytes / 8 + 4096
                                   : codec_claimed_size(&codec, in);
}

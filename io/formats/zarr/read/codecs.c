#include "io/formats/zarr/read/codecs.h"

#include <stdio.h>
#include <string.h>

// By their names in numcodecs. Rounding bits leaves nothing to undo.
static const struct {
    const char *name;
    CodecKind kind;
} BYTE_CODECS[] = {{"blosc", CODEC_BLOSC},   {"zstd", CODEC_ZSTD},
                   {"gzip", CODEC_GZIP},     {"zlib", CODEC_ZLIB},
                   {"lz4", CODEC_SIZED_LZ4}, {"shuffle", CODEC_SHUFFLE},
                   {"crc32c", CODEC_CRC32C}, {"fletcher32", CODEC_FLETCHER32},
                   {"bitround", CODEC_NONE}};

// Version 3 names the codecs that it borrows from version 2 with a prefix.
static const char *short_name(const char *name) {
    static const char PREFIX[] = "numcodecs.";
    return strncmp(name, PREFIX, sizeof PREFIX - 1) == 0 ? name + sizeof PREFIX - 1 : name;
}

static CodecKind kind_of_name(const char *name) {
    for (int i = 0; i < COUNT_OF(BYTE_CODECS); i++)
        if (strcmp(short_name(name), BYTE_CODECS[i].name) == 0)
            return BYTE_CODECS[i].kind;
    return CODEC_UNKNOWN;
}

static void note_name(ZarrArray *array, const char *name) {
    Text *names = &array->codec_names;
    size_t used = strlen(names->text);
    snprintf(names->text + used, sizeof names->text - used, "%s%s", used ? ", " : "", name);
}

// Where a shuffle gives no size, numcodecs takes 4, and version 3 that of a voxel.
static bool read_element_size(const ArrayParser *parser, const json_t *settings, Codec *codec) {
    const json_t *value = json_object_get(settings, "elementsize");
    int64_t usual = parser->node->version == 2 ? 4 : dtype_size(parser->array->type);
    int64_t size = document_lacks(value) ? usual : json_integer_value(value);
    codec->element_bytes = (size_t)max_i64(1, size);
    return document_lacks(value) || json_is_integer(value) ||
           field_refuse(parser, "elementsize", value, "a number of bytes");
}

// See Codec.block_compressor. In version 2, a shuffle of -1 is one of bits if voxels have one byte.
static CodecKind blosc_compressor(const ArrayParser *parser, const json_t *settings) {
    const char *name = document_text(settings, "cname");
    json_int_t shuffle = json_integer_value(json_object_get(settings, "shuffle"));
    if (shuffle == 2 || (shuffle == -1 && dtype_size(parser->array->type) == 1) ||
        strcmp(document_text(settings, "shuffle"), "bitshuffle") == 0)
        return CODEC_NONE;
    return strncmp(name, "lz4", 3) == 0 ? CODEC_LZ4
           : strcmp(name, "zlib") == 0  ? CODEC_ZLIB
                                        : CODEC_NONE;
}

static bool add_codec(const ArrayParser *parser, const char *name, const json_t *settings) {
    CodecChain *chain = &parser->array->chain;
    Codec codec = {.kind = kind_of_name(name)};
    const json_t *location = json_object_get(settings, "location");
    note_name(parser->array, short_name(name));
    if (codec.kind == CODEC_UNKNOWN)
        return field_refuse_unknown(parser, "codec", name);
    if (codec.kind == CODEC_NONE)
        return true;
    if (!document_lacks(location) && strcmp(document_text(settings, "location"), "end") != 0)
        return field_refuse(parser, "a checksum's location", location, "\"end\"");
    if (codec.kind == CODEC_SHUFFLE && !read_element_size(parser, settings, &codec))
        return false;
    if (codec.kind == CODEC_BLOSC)
        codec.block_compressor = blosc_compressor(parser, settings);
    bool has_room = chain->count < MOST_CHAIN_CODECS;
    if (has_room)
        chain->codec[chain->count++] = codec;
    return (has_room && chain_is_supported(chain)) ||
           field_refuse_unknown(parser, "series of codecs", parser->array->codec_names.text);
}

static bool read_permutation(const json_t *value, int rank, int permutation[AXES]) {
    const char *letter = json_is_string(value) ? json_string_value(value) : "";
    bool is_reversed = strcmp(letter, "F") == 0,
         is_letter = is_reversed || strcmp(letter, "C") == 0;
    unsigned seen = 0;
    for (int i = 0; i < rank; i++) {
        const json_t *entry = json_array_get(value, (size_t)i);
        json_int_t axis = json_is_integer(entry) ? json_integer_value(entry) : -1;
        if (is_letter)
            axis = is_reversed ? rank - 1 - i : i;
        if (axis < 0 || axis >= rank)
            return false;
        permutation[i] = (int)axis;
        seen |= 1U << axis;
    }
    return seen + 1 == 1U << rank && (is_letter || json_array_size(value) == (size_t)rank);
}

// Version 2 gives the order as "C" or "F", and so did early writers of version 3.
static bool transpose(const ArrayParser *parser, const json_t *value, const char *name) {
    ZarrArray *array = parser->array;
    int first = AXES - array->shape.rank, permutation[AXES] = {0};
    if (!read_permutation(value, array->shape.rank, permutation))
        return field_refuse(parser, "order", value, "\"C\", \"F\" or a permutation of the axes");
    StoredOrder before = array->order;
    for (int axis = first; axis < AXES; axis++)
        array->order.axis[axis] = before.axis[first + permutation[axis - first]];
    if (memcmp(&before, &array->order, sizeof before) != 0)
        note_name(array, name);
    return true;
}

static bool read_codec_2(const ArrayParser *parser, const char *key, const json_t *codec) {
    const char *name = document_text(codec, "id");
    return *name ? add_codec(parser, name, codec)
                 : field_refuse(parser, key, codec, "an object with an id");
}

static bool read_codecs_2(const ArrayParser *parser) {
    const json_t *metadata = parser->node->metadata, *order = json_object_get(metadata, "order");
    const json_t *filters = json_object_get(metadata, "filters");
    const json_t *compressor = json_object_get(metadata, "compressor");
    if (!document_lacks(filters) && !json_is_array(filters))
        return field_refuse(parser, "filters", filters, "a list or null");
    bool ok = !order || transpose(parser, order, "order F");
    for (size_t i = 0; ok && i < json_array_size(filters); i++)
        ok = read_codec_2(parser, "a filter", json_array_get(filters, i));
    return ok && (document_lacks(compressor) || read_codec_2(parser, "compressor", compressor));
}

// Early writers of version 3 called this codec "endian".
static bool is_bytes_codec(const json_t *codec) {
    return strcmp(extension_name(codec), "bytes") == 0 ||
           strcmp(extension_name(codec), "endian") == 0;
}

// Reads a setting that is one of two words, and is the first where it is left out.
static bool read_choice(const ArrayParser *parser, const json_t *codec, const char *key,
                        const char *usual, const char *other, bool *is_other) {
    const json_t *settings = extension_settings(codec), *value = json_object_get(settings, key);
    *is_other = strcmp(document_text(settings, key), other) == 0;
    if (*is_other || document_lacks(value) || strcmp(document_text(settings, key), usual) == 0)
        return true;
    Text words;
    snprintf(words.text, sizeof words.text, "\"%s\" or \"%s\"", usual, other);
    return field_refuse(parser, key, value, words.text);
}

static bool read_index_codecs(const ArrayParser *parser, const json_t *codecs) {
    ShardLayout *shards = &parser->array->shards;
    const json_t *first = json_array_get(codecs, 0);
    shards->index_has_checksum = strcmp(extension_name(json_array_get(codecs, 1)), "crc32c") == 0;
    if (!is_bytes_codec(first) || json_array_size(codecs) != 1U + shards->index_has_checksum)
        return field_refuse(parser, "index_codecs", codecs, "bytes, and then perhaps crc32c");
    return read_choice(parser, first, "endian", "little", "big", &shards->index_is_big_endian);
}

// The chunks' shape is given in the order of axes that any transposition before has made.
static bool read_inner_chunk(const ArrayParser *parser, const json_t *value) {
    ZarrArray *array = parser->array;
    int64_t extent[AXES];
    if (!field_read_extent(parser, "a shard's chunk_shape", value, extent))
        return false;
    for (int i = 0; i < AXES; i++) {
        array->chunk[array->order.axis[i]] = extent[i];
        if (array->cell[array->order.axis[i]] % extent[i] != 0)
            return field_refuse(parser, "a shard's chunk_shape", value,
                                "a divisor of the shard's shape");
    }
    return extent_voxels(array->cell) / extent_voxels(array->chunk) <= MOST_SHARD_CHUNKS ||
           error_refuse(parser->error,
                        "'%s' describes shards of more than %d chunks, which is the limit; save "
                        "the array with smaller shards",
                        parser->node->file.text, MOST_SHARD_CHUNKS);
}

static bool read_codecs_3(const ArrayParser *parser, const json_t *codecs);

// A shard that went through a further codec, `next`, could only be read whole.
static bool read_sharding(const ArrayParser *parser, const json_t *codec, const json_t *next) {
    ZarrArray *array = parser->array;
    const json_t *settings = extension_settings(codec);
    if (array->is_sharded)
        return field_refuse_unknown(parser, "nested codec", extension_name(codec));
    if (next)
        return field_refuse_unknown(parser, "codec for whole shards", extension_name(next));
    array->is_sharded = true;
    array->shards.order = array->order;
    return read_inner_chunk(parser, json_object_get(settings, "chunk_shape")) &&
           read_choice(parser, codec, "index_location", "end", "start",
                       &array->shards.index_is_first) &&
           read_index_codecs(parser, json_object_get(settings, "index_codecs")) &&
           read_codecs_3(parser, json_object_get(settings, "codecs"));
}

// Codecs from array to array come first, then one that makes bytes, and then those for bytes.
static bool read_codecs_3(const ArrayParser *parser, const json_t *codecs) {
    bool has_bytes = false, ok = true, is_in_order = true;
    for (size_t i = 0; ok && is_in_order && i < json_array_size(codecs); i++) {
        const json_t *codec = json_array_get(codecs, i), *settings = extension_settings(codec);
        const char *name = extension_name(codec);
        bool makes_shards = strcmp(name, "sharding_indexed") == 0;
        bool transposes = strcmp(name, "transpose") == 0;
        if (has_bytes && (makes_shards || transposes || is_bytes_codec(codec))) {
            is_in_order = false;
        } else if (makes_shards) {
            return read_sharding(parser, codec, json_array_get(codecs, i + 1));
        } else if (transposes) {
            ok = transpose(parser, json_object_get(settings, "order"), name);
        } else if (is_bytes_codec(codec)) {
            has_bytes = true;
            ok = read_choice(parser, codec, "endian", "little", "big",
                             &parser->array->is_big_endian);
        } else {
            ok = add_codec(parser, name, settings);
            is_in_order = has_bytes || parser->array->chain.count == 0;
        }
    }
    return ok && ((has_bytes && is_in_order) ||
                  field_refuse(parser, "codecs", codecs,
                               "a list of any transpositions, then bytes, and then the rest"));
}

bool zarr_codecs_read(const ArrayParser *parser) {
    ZarrArray *array = parser->array;
    array->order = (StoredOrder){{0, 1, 2, 3, 4, 5}};
    memcpy(array->chunk, array->cell, sizeof array->chunk);
    bool ok = parser->node->version == 2
                  ? read_codecs_2(parser)
                  : read_codecs_3(parser, json_object_get(parser->node->metadata, "codecs"));
    array->chain.chunk_bytes =
        ok ? (size_t)(extent_voxels(array->chunk) * dtype_size(array->type)) : 0;
    return ok;
}

#include "io/formats/zarr/write/codec_list.h"

json_t *zarr_lengths(const int64_t lengths[AXES], int rank) {
    json_t *list = json_array();
    for (int axis = AXES - rank; axis < AXES; axis++)
        list = array_with(list, json_integer(lengths[axis]));
    return list;
}

// Blosc runs zstd at twice its own level, less one.
static int blosc_level(const Storage *storage) {
    return (int)min_i64(9, (storage->level + 1) / 2);
}

static json_t *codec(const char *name, json_t *configuration) {
    return json_pack("{ss so}", "name", name, "configuration", configuration);
}

static json_t *little_endian_bytes(void) {
    return codec("bytes", json_pack("{ss}", "endian", "little"));
}

static json_t *compressing_codec(const ArraySpec *array) {
    const Storage *storage = &array->storage;
    if (storage->framing == FRAMING_BLOSC)
        return codec("blosc", json_pack("{ss si ss si si}", "cname", "zstd", "clevel",
                                        blosc_level(storage), "shuffle", "shuffle", "typesize",
                                        dtype_size(array->type), "blocksize", 0));
    if (storage->compression == COMPRESSION_GZIP)
        return codec("gzip", json_pack("{si}", "level", storage->level));
    return codec("zstd", json_pack("{si sb}", "level", storage->level, "checksum", false));
}

json_t *zarr_codec_list(const ArraySpec *array) {
    const Storage *storage = &array->storage;
    json_t *codecs = json_pack("[o]", little_endian_bytes());
    if (storage->compression != COMPRESSION_NONE)
        codecs = array_with(codecs, compressing_codec(array));
    if (!storage->sharded)
        return codecs;
    json_t *sharding =
        json_pack("{so so s[o{ss}] ss}", "chunk_shape",
                  zarr_lengths(storage->chunk, array->shape.rank), "codecs", codecs, "index_codecs",
                  little_endian_bytes(), "name", "crc32c", "index_location", "end");
    return json_pack("[o]", codec("sharding_indexed", sharding));
}

json_t *zarr_compressor(const ArraySpec *array) {
    const Storage *storage = &array->storage;
    if (storage->compression == COMPRESSION_NONE)
        return json_null();
    if (storage->framing == FRAMING_BLOSC)
        return json_pack("{ss ss si si si}", "id", "blosc", "cname", "zstd", "clevel",
                         blosc_level(storage), "shuffle", 1, "blocksize", 0);
    return json_pack("{ss si}", "id", storage->compression == COMPRESSION_GZIP ? "zlib" : "zstd",
                     "level", storage->level);
}

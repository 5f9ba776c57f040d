#include "io/formats/hdf5/plugins.h"

#include "io/codec/lz4_streams.h"
#include "io/formats/hdf5/filters.h"
#include "io/formats/hdf5/util.h"

#include <glob.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>
#include <zstd.h>

// As HDF5 expects of a filter: the result replaces the buffer, and a size of zero means failure.
static size_t hand_over(OutBytes result, bool ok, size_t *capacity, void **buffer) {
    (void)H5free_memory(ok ? *buffer : result.data);
    if (!ok)
        return 0;
    *buffer = result.data;
    *capacity = result.size;
    return result.size;
}

static size_t encode_zstd(int level, size_t size, size_t *capacity, void **buffer) {
    size_t bound = ZSTD_compressBound(size);
    OutBytes room = {H5allocate_memory(bound, false), bound};
    if (!room.data)
        return 0;
    room.size = ZSTD_compress(room.data, bound, *buffer, size, level);
    return hand_over(room, !ZSTD_isError(room.size), capacity, buffer);
}

// Encodes only the kind of bitshuffle that outputs have.
static size_t encode_bitshuffle(const Codec *codec, size_t size, size_t *capacity, void **buffer) {
    size_t width = codec->element_bytes;
    if (codec->block_compressor != CODEC_LZ4 ||
        (width != 1 && width != 2 && width != 4 && width != 8))
        return 0;
    OutBytes room = {.data = H5allocate_memory(lz4_stream_bound(size), false)};
    if (!room.data)
        return 0;
    room.size = bitshuffle_lz4_encode(*buffer, size, width, room.data);
    return hand_over(room, true, capacity, buffer);
}

static size_t run_filter(int id, unsigned flags, size_t count, const unsigned *parameters,
                         size_t size, size_t *capacity, void **buffer) {
    Hdf5Filter filter = {.id = id};
    for (size_t i = 0; i < count && i < FILTER_PARAMETERS; i++)
        filter.parameter[i] = parameters[i];
    Codec codec = filter_codec(&filter);
    if (!(flags & H5Z_FLAG_REVERSE))
        return id == FILTER_ZSTD ? encode_zstd((int)filter.parameter[0], size, capacity, buffer)
               : id == FILTER_BITSHUFFLE ? encode_bitshuffle(&codec, size, capacity, buffer)
                                         : 0;
    Bytes in = {*buffer, size};
    OutBytes room = {.size = filter_decoded_size(&filter, in)};
    if (room.size == 0 || room.size > UINT32_MAX)
        return 0;
    room.data = H5allocate_memory(room.size, false);
    return room.data ? hand_over(room, !codec_decode(&codec, in, &room), capacity, buffer) : 0;
}

// HDF5 does not tell a callback which filter it is called for.
#define DEFINE_CALLBACK(name, id)                                                                  \
    static size_t name(unsigned flags, size_t count, const unsigned parameters[], size_t size,     \
                       size_t *capacity, void **buffer) {                                          \
        return run_filter(id, flags, count, parameters, size, capacity, buffer);                   \
    }
DEFINE_CALLBACK(run_lzf, FILTER_LZF)
DEFINE_CALLBACK(run_blosc, FILTER_BLOSC)
DEFINE_CALLBACK(run_lz4, FILTER_LZ4)
DEFINE_CALLBACK(run_bitshuffle, FILTER_BITSHUFFLE)
DEFINE_CALLBACK(run_zstd, FILTER_ZSTD)

// Bitshuffle's own plugin puts its version and the element's size before the two parameters that a
// dataset is created with. This does the same, so that either filter may be the one in place.
static herr_t complete_bitshuffle(hid_t creation, hid_t type, hid_t space) {
    (void)space;
    Hdf5Filter filter = filter_bitshuffle_lz4((unsigned)H5Tget_size(type));
    unsigned flags = 0, *given = &filter.parameter[BITSHUFFLE_PARAMETERS - BITSHUFFLE_GIVEN];
    size_t count = BITSHUFFLE_GIVEN;
    if (H5Pget_filter_by_id2(creation, filter.id, &flags, &count, given, 0, NULL, NULL) < 0)
        return -1;
    return count != BITSHUFFLE_GIVEN ? 0
                                     : H5Pmodify_filter(creation, filter.id, flags,
                                                        BITSHUFFLE_PARAMETERS, filter.parameter);
}

static bool register_built_in(bool replaces) {
    static const H5Z_class2_t classes[] = {
        {H5Z_CLASS_T_VERS, FILTER_LZF, 0, 1, "lzf", NULL, NULL, run_lzf},
        {H5Z_CLASS_T_VERS, FILTER_BLOSC, 0, 1, "blosc", NULL, NULL, run_blosc},
        {H5Z_CLASS_T_VERS, FILTER_LZ4, 0, 1, "lz4", NULL, NULL, run_lz4},
        {H5Z_CLASS_T_VERS, FILTER_BITSHUFFLE, 1, 1, "bitshuffle", NULL, complete_bitshuffle,
         run_bitshuffle},
        {H5Z_CLASS_T_VERS, FILTER_ZSTD, 1, 1, "zstd", NULL, NULL, run_zstd}};
    for (int i = 0; i < COUNT_OF(classes); i++)
        if ((replaces || H5Zfilter_avail(classes[i].id) <= 0) && H5Zregister(&classes[i]) < 0)
            return false;
    return true;
}

// HDF5 1.10 gives up its search at the first folder that does not exist.
static bool forget_absent_folders(void) {
    unsigned count;
    if (H5PLsize(&count) < 0)
        return false;
    while (count-- > 0) {
        char folder[PATH_MAX];
        if (H5PLget(count, folder, sizeof folder) < 0 ||
            (access(folder, R_OK) != 0 && H5PLremove(count) < 0))
            return false;
    }
    return true;
}

// Adds a folder unless HDF5 has it already, as it does when it is started a second time.
static bool add_folder(const char *folder) {
    unsigned count;
    if (H5PLsize(&count) < 0)
        return false;
    while (count-- > 0) {
        char known[PATH_MAX];
        if (H5PLget(count, known, sizeof known) < 0)
            return false;
        if (strcmp(known, folder) == 0)
            return true;
    }
    return H5PLappend(folder) >= 0;
}

// Distributions install plugins for their serial HDF5 only, but a decoder needs nothing of either.
static bool add_system_folders(Error *error) {
    glob_t found = {0};
    int code = glob("/usr/{lib/*-linux-gnu*,lib64,lib}/hdf5/{,serial/}plugin{,s}",
                    GLOB_BRACE | GLOB_ONLYDIR, NULL, &found);
    bool ok = code != GLOB_NOSPACE || error_fail(error, "out of host memory while starting HDF5");
    for (size_t i = 0; ok && i < found.gl_pathc; i++)
        ok = add_folder(found.gl_pathv[i]);
    globfree(&found);
    return ok;
}

bool plugins_register(bool replaces, Error *error) {
    return (forget_absent_folders() && register_built_in(replaces) && add_system_folders(error)) ||
           error_fail(error, "cannot set up HDF5's filters: %s", hdf5_cause().text);
}

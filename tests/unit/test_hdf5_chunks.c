// Checks where the HDF5 format says that chunks lie, against the bytes that were stored in them.
#include "core/path.h"
#include "io/array/format_reading.h"
#include "io/array/read/catalog.h"
#include "io/array/reader.h"
#include "io/file/transfer.h"
#include "io/formats/hdf5/filters.h"
#include "io/formats/registry.h"

#include <fcntl.h>
#include <hdf5.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include <cmocka.h>

// The dataset has 10 x 8 voxels in chunks of 4 x 4, so the last row of chunks overhangs it.
enum { SIDE = 4, CHUNKS_ACROSS = 2, CHUNKS = 6, ABSENT_CHUNK = 2, UNCOMPRESSED_CHUNK = 1 };
enum { SKIPPED_SECOND_FILTER = 2, LARGEST_CHUNK = 32 };

typedef struct {
    hsize_t user_block;
    int unlimited_axes;
    bool is_latest; // The latest file format has other kinds of chunk index.
    bool has_raw_edges;
} FileKind;

static Path path;

static int start(void **state) {
    (void)state;
    Error error = {0};
    path = path_printf("chunks.XXXXXX");
    int descriptor = mkstemp(path.text);
    return descriptor >= 0 && close(descriptor) == 0 && formats_start(&error) ? 0 : -1;
}

static int end(void **state) {
    (void)state;
    return unlink(path.text);
}

// Locating decodes nothing, so each chunk holds bytes that only tell it from the others.
static int64_t make_chunk(int64_t number, char bytes[LARGEST_CHUNK]) {
    memset(bytes, 'a' + (int)number, LARGEST_CHUNK);
    return 10 + 3 * number;
}

static hid_t create_file(const FileKind *kind) {
    hid_t creation = H5Pcreate(H5P_FILE_CREATE), access = H5Pcreate(H5P_FILE_ACCESS);
    assert_true(H5Pset_userblock(creation, kind->user_block) >= 0);
    if (kind->is_latest)
        assert_true(H5Pset_libver_bounds(access, H5F_LIBVER_LATEST, H5F_LIBVER_LATEST) >= 0);
    hid_t file = H5Fcreate(path.text, H5F_ACC_TRUNC, creation, access);
    assert_true(file >= 0 && H5Pclose(creation) >= 0 && H5Pclose(access) >= 0);
    return file;
}

static hid_t create_dataset(hid_t file, const FileKind *kind) {
    hsize_t dims[] = {10, 8}, most[] = {10, 8}, chunk[] = {SIDE, SIDE};
    for (int axis = 0; axis < kind->unlimited_axes; axis++)
        most[1 - axis] = H5S_UNLIMITED;
    hid_t space = H5Screate_simple(2, dims, most), creation = H5Pcreate(H5P_DATASET_CREATE);
    assert_true(H5Pset_chunk(creation, 2, chunk) >= 0 && H5Pset_shuffle(creation) >= 0 &&
                H5Pset_deflate(creation, 1) >= 0);
    if (kind->has_raw_edges)
        assert_true(H5Pset_chunk_opts(creation, H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS) >= 0);
    hid_t dataset =
        H5Dcreate2(file, "data", H5T_NATIVE_UINT16, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    assert_true(dataset >= 0 && H5Sclose(space) >= 0 && H5Pclose(creation) >= 0);
    return dataset;
}

// The chunks are written backwards, so that their order in the file is not that of their numbers.
static void write_file(const FileKind *kind) {
    hid_t file = create_file(kind), dataset = create_dataset(file, kind);
    for (int number = CHUNKS - 1; number >= 0; number--) {
        char bytes[LARGEST_CHUNK];
        size_t size = (size_t)make_chunk(number, bytes);
        hsize_t corner[] = {number / CHUNKS_ACROSS * SIDE, number % CHUNKS_ACROSS * SIDE};
        uint32_t skipped = number == UNCOMPRESSED_CHUNK ? SKIPPED_SECOND_FILTER : 0;
        if (number != ABSENT_CHUNK)
            assert_true(H5Dwrite_chunk(dataset, H5P_DEFAULT, skipped, corner, size, bytes) >= 0);
    }
    assert_true(H5Dclose(dataset) >= 0 && H5Fclose(file) >= 0);
}

static void check_stored(const LocatedChunk *chunk, int64_t number) {
    char expected[LARGEST_CHUNK], found[LARGEST_CHUNK];
    assert_int_equal(chunk->state, CHUNK_STORED);
    assert_int_equal(chunk->size, make_chunk(number, expected));
    assert_int_equal(chunk->skipped, number == UNCOMPRESSED_CHUNK ? SKIPPED_SECOND_FILTER : 0);
    Error error = {0};
    int descriptor = file_open_to_read(chunk->file, &error);
    assert_true(transfer_read(descriptor, found, chunk->size, chunk->offset, path.text, &error));
    assert_int_equal(close(descriptor), 0);
    assert_memory_equal(found, expected, (size_t)chunk->size);

    const CodecChain *chain = chunk->chain;
    assert_int_equal(chain->chunk_bytes, sizeof(uint16_t) * SIDE * SIDE);
    assert_int_equal(chain->count, 2);
    assert_int_equal(chain->codec[0].kind, CODEC_SHUFFLE);
    assert_int_equal(chain->codec[0].element_bytes, sizeof(uint16_t));
    assert_int_equal(chain->codec[1].kind, CODEC_ZLIB);
}

// Locates the chunks from the given row of chunks on, and checks each.
static void check_rows_from(Source *source, const FileKind *kind, int first_row) {
    int first = first_row * CHUNKS_ACROSS;
    ChunkBatch batch = {.grid = {{0, 0, 0, 0, (int64_t)first_row * SIDE, 0},
                                 {1, 1, 1, 1, 12 - first_row * SIDE, 8}},
                        .chunk_shape = {1, 1, 1, 1, SIDE, SIDE},
                        .count = CHUNKS - first};
    for (int i = 0; i < batch.count; i++)
        batch.chunk[i].number = i;
    Error error = {0};
    assert_true(source_open_file(source, &error));
    assert_true(format_hdf5.reading->locate(source, &batch, &error));
    for (int number = first; number < CHUNKS; number++) {
        const LocatedChunk *chunk = &batch.chunk[number - first];
        if (number == ABSENT_CHUNK)
            assert_int_equal(chunk->state, CHUNK_ABSENT);
        else if (kind->has_raw_edges && number >= CHUNKS - CHUNKS_ACROSS)
            assert_int_equal(chunk->state, CHUNK_LIBRARY);
        else
            check_stored(chunk, number);
    }
}

static void check_locations(FileKind kind) {
    write_file(&kind);
    Error error = {0};
    Catalog catalog = {.context = read_context_new(format_of_input, true, &error)};
    Source *source = catalog_add_dataset(&catalog, &format_hdf5, path.text, "/data", &error);
    assert_true(format_hdf5.reading->probe(&catalog, source, &error));
    assert_int_equal(source->kind, SOURCE_CHUNKED);
    check_rows_from(source, &kind, 0);
    open_file_close(&source->open); // The cache may do this at any time.
    check_rows_from(source, &kind, 1);
    catalog_close(&catalog);
    read_context_free(catalog.context);
    assert_int_equal(H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_FILE | H5F_OBJ_DATASET), 0);
}

static void test_chunks_are_found_in_each_kind_of_index(void **state) {
    (void)state;
    check_locations((FileKind){0});
    for (int axes = 0; axes <= 2; axes++)
        check_locations((FileKind){.is_latest = true, .unlimited_axes = axes});
}

static void test_offsets_include_a_user_block(void **state) {
    (void)state;
    check_locations((FileKind){.user_block = 512});
}

static void test_unfiltered_edges_are_left_to_hdf5(void **state) {
    (void)state;
    check_locations((FileKind){.is_latest = true, .has_raw_edges = true});
}

static void test_bitshuffle_parameters_are_translated(void **state) {
    (void)state;
    const CodecKind compressors[] = {CODEC_NONE, CODEC_UNKNOWN, CODEC_LZ4, CODEC_ZSTD,
                                     CODEC_UNKNOWN};
    for (int i = 0; i < COUNT_OF(compressors); i++) {
        Codec codec = filter_codec(&(Hdf5Filter){32008, {0, 4, 2, 1024, (unsigned)i}});
        assert_int_equal(codec.kind, CODEC_BITSHUFFLE);
        assert_int_equal(codec.element_bytes, 2);
        assert_int_equal(codec.block_bytes, 2048);
        assert_int_equal(codec.block_compressor, compressors[i]);
    }
}

// Starts the formats and opens the file in a context of its own, as a second run would.
static Status open_in_new_context(bool heeds_locks) {
    Error error = {0};
    Warnings warnings = {0};
    assert_true(formats_start(&error));
    ReadContext *context = read_context_new(format_of_input, heeds_locks, &error);
    reader_close(reader_open(context, &(ReadRequest){.name.file = path.text}, &warnings, &error));
    read_context_free(context);
    return error.status;
}

static void test_each_context_has_its_own_wish_about_locks(void **state) {
    (void)state;
    write_file(&(FileKind){0});
    unsigned folders_before, folders_after;
    assert_true(H5PLsize(&folders_before) >= 0);
    int writer = open(path.text, O_RDWR);
    assert_int_equal(flock(writer, LOCK_EX), 0);
    assert_int_equal(open_in_new_context(true), STATUS_REFUSED);
    assert_int_equal(open_in_new_context(false), STATUS_DONE);
    assert_int_equal(open_in_new_context(true), STATUS_REFUSED);
    assert_int_equal(close(writer), 0);
    assert_int_equal(open_in_new_context(true), STATUS_DONE);
    assert_true(H5PLsize(&folders_after) >= 0);
    assert_int_equal(folders_after, folders_before);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_chunks_are_found_in_each_kind_of_index),
        cmocka_unit_test(test_offsets_include_a_user_block),
        cmocka_unit_test(test_unfiltered_edges_are_left_to_hdf5),
        cmocka_unit_test(test_bitshuffle_parameters_are_translated),
        cmocka_unit_test(test_each_context_has_its_own_wish_about_locks)};
    return cmocka_run_group_tests(tests, start, end);
}

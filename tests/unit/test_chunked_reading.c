// Reads through a format that exists only here, to show that a format needs no more than its table.
// Its array is a folder with a file for each pair of chunks. Some chunks are shuffled and others
// are not, some are absent, and some can be read only by its "library".
#include "core/path.h"
#include "io/array/format_reading.h"
#include "io/array/read/catalog.h"
#include "io/array/reader.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

// The last row and the last column of chunks overhang the array.
enum { ROWS = 70, COLUMNS = 63, SIDE = 4, CHUNKS_ACROSS = 16, CHUNKS = 18 * CHUNKS_ACROSS };
enum { CHUNK_VOXELS = SIDE * SIDE, CHUNK_BYTES = 2 * CHUNK_VOXELS, FILES = CHUNKS / 2 };
enum { HEADER_BYTES = 3, FILL = 0xffff };
_Static_assert(FILES > (int)MOST_OPEN_FILES && CHUNKS > (int)MOST_BATCH_CHUNKS,
               "the array must outgrow both the cache of open files and one batch");

static const CodecChain PLAIN = {.chunk_bytes = CHUNK_BYTES};
static const CodecChain SHUFFLED = {
    {{.kind = CODEC_SHUFFLE, .element_bytes = 2}}, 1, .chunk_bytes = CHUNK_BYTES};

static Path folder;

static Path file_path(int64_t number) {
    return path_printf("%s/%d", folder.text, (int)number);
}

static int64_t chunk_holding(int64_t row, int64_t column) {
    return row / SIDE * CHUNKS_ACROSS + column / SIDE;
}

static ChunkState state_of_chunk(int64_t number) {
    return number % 7 == 3 ? CHUNK_ABSENT : number % 11 == 5 ? CHUNK_LIBRARY : CHUNK_STORED;
}

static const CodecChain *chain_of_chunk(int64_t number) {
    return number % 3 == 1 ? &SHUFFLED : &PLAIN;
}

static uint16_t voxel(int64_t row, int64_t column) {
    return (uint16_t)(row * 300 + column);
}

// A chunk that is not stored leaves zeros, which a reader that fetched it would give away.
static void encode_chunk(int number, uint8_t stored[CHUNK_BYTES]) {
    for (int i = 0; i < CHUNK_VOXELS && state_of_chunk(number) == CHUNK_STORED; i++) {
        uint16_t value = voxel(number / CHUNKS_ACROSS * SIDE + i / SIDE,
                               number % CHUNKS_ACROSS * SIDE + i % SIDE);
        for (int byte = 0; byte < 2; byte++)
            stored[chain_of_chunk(number) == &SHUFFLED ? byte * CHUNK_VOXELS + i : 2 * i + byte] =
                ((const uint8_t *)&value)[byte];
    }
}

static int write_folder(void **state) {
    (void)state;
    folder = path_printf("array.XXXXXX");
    assert_non_null(mkdtemp(folder.text));
    for (int number = 0; number < FILES; number++) {
        uint8_t bytes[HEADER_BYTES + 2 * CHUNK_BYTES] = {0};
        encode_chunk(2 * number, bytes + HEADER_BYTES);
        encode_chunk(2 * number + 1, bytes + HEADER_BYTES + CHUNK_BYTES);
        FILE *file = fopen(file_path(number).text, "w");
        assert_true(file && fwrite(bytes, sizeof bytes, 1, file) == 1 && fclose(file) == 0);
    }
    return 0;
}

static int remove_folder(void **state) {
    (void)state;
    for (int number = 0; number < FILES; number++)
        assert_int_equal(unlink(file_path(number).text), 0);
    return rmdir(folder.text);
}

static const char *resolve(const char *path, const char *dataset, Arena *arena, Error *error) {
    (void)path, (void)dataset, (void)arena, (void)error;
    return "/";
}

static bool probe(Catalog *catalog, Source *source, Error *error) {
    const InputFile **files = arena_new(&catalog->arena, FILES, sizeof(InputFile *), error);
    for (int number = 0; number < FILES; number++)
        files[number] = catalog_add_file(catalog, file_path(number).text, error);
    source->format_state = files;
    source->file = files[0];
    source->kind = SOURCE_CHUNKED;
    source->shape = shape_make(2, (int64_t[]){ROWS, COLUMNS});
    source->type = DTYPE_U16;
    source->chunk[LAST_AXIS - 1] = source->chunk[LAST_AXIS] = SIDE;
    source->filtered = true;
    source->chain = SHUFFLED;
    memcpy(source->fill, &(uint16_t){FILL}, sizeof(uint16_t));
    return error->status == STATUS_DONE;
}

static bool locate(Source *source, ChunkBatch *batch, Error *error) {
    (void)error;
    const InputFile **files = source->format_state;
    for (LocatedChunk *chunk = batch->chunk; chunk < batch->chunk + batch->count; chunk++) {
        Box box = chunk_batch_box(batch, chunk);
        int64_t number = chunk_holding(box.start[LAST_AXIS - 1], box.start[LAST_AXIS]);
        chunk->state = state_of_chunk(number);
        chunk->chain = chain_of_chunk(number);
        chunk->file = files[number / 2];
        chunk->offset = HEADER_BYTES + number % 2 * CHUNK_BYTES;
        chunk->size = CHUNK_BYTES;
    }
    return true;
}

static bool read_dense(Source *source, const View *into, Error *error) {
    (void)source, (void)error;
    const int64_t *start = &into->box.start[LAST_AXIS - 1], width = into->box.count[LAST_AXIS];
    for (int64_t i = 0; i < box_voxels(&into->box); i++)
        ((uint16_t *)into->data)[i] = voxel(start[0] + i / width, start[1] + i % width);
    return true;
}

static const Format *find_format(const char *path, Error *error) {
    (void)path, (void)error;
    static const FormatReading reading = {
        .resolve = resolve, .probe = probe, .locate = locate, .read = read_dense};
    static const Format format = {.name = "folder", .reading = &reading};
    return &format;
}

static Reader *open_folder(ReadContext *context) {
    Error error = {0};
    Reader *reader = reader_open(context, &(ReadRequest){.name.file = folder.text}, NULL, &error);
    assert_non_null(reader);
    return reader;
}

// Reads a box into its place in `voxels`, and returns the error, if any.
static Error read_box(Reader *reader, Box box, uint16_t voxels[ROWS][COLUMNS]) {
    Error error = {0};
    Staging staging = STAGING_INITIALIZER;
    Workers workers = {pool_start(2, &error), &staging};
    TaskGroup group = {0};
    Box whole = shape_box(&reader_info(reader)->shape);
    View all = view_dense(voxels, DTYPE_U16, &whole), part = view_part(&all, &box);
    (void)reader_start(reader, &part, &workers, &group, &error);
    (void)pool_wait(workers.pool, &group, &error);
    pool_stop(workers.pool);
    assert_int_equal(staging.held, 0);
    return error;
}

static void check_box(Reader *reader, int top, int left, int bottom, int right) {
    uint16_t voxels[ROWS][COLUMNS] = {0};
    Box box = {{0, 0, 0, 0, top, left}, {1, 1, 1, 1, bottom - top, right - left}};
    assert_string_equal(read_box(reader, box, voxels).message, "");
    for (int row = 0; row < ROWS; row++)
        for (int column = 0; column < COLUMNS; column++) {
            bool is_inside = row >= top && row < bottom && column >= left && column < right;
            bool is_absent = state_of_chunk(chunk_holding(row, column)) == CHUNK_ABSENT;
            assert_int_equal(voxels[row][column], !is_inside  ? 0
                                                  : is_absent ? FILL
                                                              : voxel(row, column));
        }
}

static void test_boxes_are_read_from_many_files(void **state) {
    (void)state;
    ReadContext *context = read_context_new(find_format, true, &(Error){0});
    Reader *reader = open_folder(context);
    check_box(reader, 0, 0, ROWS, COLUMNS);
    check_box(reader, 5, 3, 66, 61);
    check_box(reader, ROWS - 1, COLUMNS - 1, ROWS, COLUMNS);
    reader_close(reader);
    assert_int_equal(context->open_files.count, 0);
    read_context_free(context);
}

static void test_a_changed_chunk_file_is_named(void **state) {
    (void)state;
    enum { CHANGED = 100, LONGER = 1000 };
    ReadContext *context = read_context_new(find_format, true, &(Error){0});
    Reader *reader = open_folder(context);
    assert_int_equal(truncate(file_path(CHANGED).text, LONGER), 0);
    uint16_t voxels[ROWS][COLUMNS];
    Error error = read_box(reader, shape_box(&reader_info(reader)->shape), voxels);
    assert_int_equal(error.status, STATUS_FAILED);
    assert_non_null(strstr(error.message, file_path(CHANGED).text));
    assert_non_null(strstr(error.message, "was changed while it was being read"));
    reader_close(reader);
    read_context_free(context);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_boxes_are_read_from_many_files),
                                       cmocka_unit_test(test_a_changed_chunk_file_is_named)};
    return cmocka_run_group_tests(tests, write_folder, remove_folder);
}

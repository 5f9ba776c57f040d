// Writes an output of two arrays in a folder through the real writer, in a small format that is
// defined here: stops it, continues it and publishes it.
#include "io/array/format_writing.h"
#include "io/array/output_writer.h"
#include "io/array/write/appender.h"
#include "io/file/file.h"
#include "io/file/transfer.h"
#include "io/formats/registry.h"
#include "tests/unit/workspace.h"

#include <fcntl.h>
#include <glob.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

// In the format, each file starts with its array's name, and holds half of the array's rows.
// Contiguous voxels follow. Chunks are followed by the offset of each, and that table ends the
// file.

enum { ROWS = 8, COLUMNS = 10, CHUNK_SIDE = 4, CHUNKS_A_ROW = 3, ARRAYS = 2 };

static atomic_llong largest_batch;

static Path file_name(const ArrayFile *array, int64_t number) {
    (void)array;
    return path_printf("halves/%d", (int)number);
}

static bool check_replaceable(const OutputSpec *output, Error *error) {
    return error_refuse(error, "'%s' is kept", output->file);
}

static void *open_outline(const ArrayFile *array, int64_t *offset, Error *error) {
    (void)error;
    *offset = (int64_t)strlen(array->array.dataset);
    return strdup(array->array.dataset);
}

static bool put(Appender *appender, const EncodedBatch *batch, Error *error) {
    largest_batch = max_i64(largest_batch, batch->count); // The pool has one thread.
    return appender_put(appender, batch, error);
}

static bool write_outline(const SpreadFile *file, Error *error) {
    const PlacedChunks *chunks = file->chunks;
    int64_t offsets[CHUNKS_A_ROW] = {0}, name_bytes = (int64_t)strlen(file->outline);
    for (int64_t i = 0; chunks && i < chunks->count; i++)
        offsets[chunks->places[i].number] = chunks->places[i].offset;
    return transfer_write(file->descriptor, file->outline, name_bytes, 0, file->path, error) &&
           (!chunks || transfer_write(file->descriptor, offsets, sizeof offsets, chunks->end,
                                      file->path, error));
}

static const FolderWriting folder_writing = {file_name, open_outline, free, write_outline,
                                             .check_replaceable = check_replaceable};
static const FormatWriting writing = {.put = put, .folder = &folder_writing};
static const Format format = {.name = "test", .writing = &writing};

static const ArraySpec arrays[ARRAYS] = {
    {.dataset = "plain",
     .shape = {2, {1, 1, 1, 1, ROWS, COLUMNS}},
     .type = DTYPE_U8,
     .storage = {.chunk = {1, 1, 1, 1, 1, 1}, .per_file = {1, 1, 1, 1, CHUNK_SIDE, COLUMNS}}},
    {.dataset = "in-chunks",
     .shape = {2, {1, 1, 1, 1, ROWS, COLUMNS}},
     .type = DTYPE_U8,
     .storage = {.chunked = true,
                 .chunk = {1, 1, 1, 1, CHUNK_SIDE, CHUNK_SIDE},
                 .per_file = {1, 1, 1, 1, CHUNK_SIDE, CHUNKS_A_ROW *CHUNK_SIDE},
                 .sharded = true}}};

// A lone rank makes no MPI call, so MPI is not started.
static const Ranks ranks = {.size = 1, .one_node = true};
static Staging staging = STAGING_INITIALIZER;
static Workers workers = {.staging = &staging};
static OutputSpec spec;
static Error error;
static Warnings warnings;

static int enter_workspace(void **state) {
    (void)state;
    error = (Error){0};
    warnings = (Warnings){0};
    spec = (OutputSpec){.format = &format, .file = "out", .arrays = arrays, .array_count = ARRAYS};
    largest_batch = 0;
    staging_set_limit(&staging, 1 << 20);
    workers.pool = pool_start(1, &error);
    return workers.pool ? workspace_enter() : -1;
}

static int leave_workspace(void **state) {
    (void)state;
    pool_stop(workers.pool);
    return workspace_leave();
}

static uint8_t voxel(int array, int row, int column) {
    return (uint8_t)(1 + 100 * array + COLUMNS * row + column);
}

static OutputWriter *open_output(void) {
    OutputWriter *output = output_writer_open(&spec, &ranks, &workers, &warnings, &error);
    assert_string_equal(error.message, "");
    return output;
}

// Half 0 is the upper half of the rows, and half 1 the lower.
static void write_half(OutputWriter *output, int array, int half) {
    uint8_t voxels[CHUNK_SIDE][COLUMNS];
    for (int row = 0; row < CHUNK_SIDE; row++)
        for (int column = 0; column < COLUMNS; column++)
            voxels[row][column] = voxel(array, half * CHUNK_SIDE + row, column);
    Box box = {{0, 0, 0, 0, half * CHUNK_SIDE, 0}, {1, 1, 1, 1, CHUNK_SIDE, COLUMNS}};
    View block = view_dense(voxels, DTYPE_U8, &box);
    Writer *writer = output_writer_array(output);
    TaskGroup group = {0};
    assert_true(writer_start(writer, &block, &group, &error));
    assert_true(pool_wait(workers.pool, &group, &error));
    assert_true(writer_record(writer, &box, &(Losses){0}, &error));
}

// Stores a different half of each array, and stops.
static void write_first_halves(void) {
    OutputWriter *output = open_output();
    write_half(output, 0, 0);
    assert_true(output_writer_advance(output, &error));
    write_half(output, 1, 1);
    output_writer_close(output);
    assert_false(file_exists("out", &error));
}

static void assert_half_resumed(OutputWriter *output, int half) {
    const Resumed *resumed = writer_resumed(output_writer_array(output));
    assert_int_equal(resumed->count, 1);
    assert_int_equal(resumed_voxels(resumed), CHUNK_SIDE * COLUMNS);
    assert_int_equal(resumed->boxes[0].start[LAST_AXIS - 1], half * CHUNK_SIDE);
}

static bool commit(OutputWriter *output) {
    int64_t read = 0, written = 0;
    bool ok = output_writer_commit(output, &(Losses){0}, &read, &written, &error);
    output_writer_close(output);
    return ok;
}

static size_t count_matches(const char *pattern) {
    glob_t found = {0};
    size_t count = glob(pattern, 0, NULL, &found) == 0 ? found.gl_pathc : 0;
    globfree(&found);
    return count;
}

static int64_t voxel_offset(int array, const uint8_t *bytes, size_t size, int row, int column) {
    if (!arrays[array].storage.chunked)
        return (int64_t)strlen(arrays[array].dataset) + row * COLUMNS + column;
    int64_t offsets[CHUNKS_A_ROW];
    memcpy(offsets, bytes + size - sizeof offsets, sizeof offsets);
    return offsets[column / CHUNK_SIDE] + row * CHUNK_SIDE + column % CHUNK_SIDE;
}

static void assert_half_stored(int array, int half) {
    const char *name = arrays[array].dataset;
    uint8_t bytes[256];
    FILE *file = fopen(path_printf("out/%s/halves/%d", name, half).text, "rb");
    assert_non_null(file);
    size_t size = fread(bytes, 1, sizeof bytes, file);
    assert_int_equal(fclose(file), 0);
    assert_memory_equal(bytes, name, strlen(name));
    for (int row = 0; row < CHUNK_SIDE; row++)
        for (int column = 0; column < COLUMNS; column++) {
            int64_t offset = voxel_offset(array, bytes, size, row, column);
            assert_in_range(offset, 0, size - 1);
            assert_int_equal(bytes[offset], voxel(array, half * CHUNK_SIDE + row, column));
        }
}

static void assert_published(void) {
    for (int array = 0; array < ARRAYS; array++)
        for (int half = 0; half < 2; half++)
            assert_half_stored(array, half);
    assert_int_equal(count_matches("*"), 1);
    assert_int_equal(count_matches("out/*"), ARRAYS);
    assert_int_equal(count_matches("out/*/*/*"), 2 * ARRAYS);
}

static void continue_and_publish(void) {
    OutputWriter *output = open_output();
    assert_half_resumed(output, 0);
    write_half(output, 0, 1);
    assert_true(output_writer_advance(output, &error));
    assert_half_resumed(output, 1);
    write_half(output, 1, 0);
    assert_true(commit(output));
    assert_published();
}

static void each_array_continues_from_its_own_journal(void **state) {
    (void)state;
    write_first_halves();
    continue_and_publish();
    assert_int_equal(largest_batch, CHUNKS_A_ROW);
}

static void only_the_array_that_lost_its_file_is_begun_again(void **state) {
    (void)state;
    write_first_halves();
    assert_int_equal(unlink("out.partial/plain/halves/0"), 0);
    OutputWriter *output = open_output();
    assert_non_null(strstr(warnings.text, "'out.partial/plain' has lost voxels"));
    assert_int_equal(writer_resumed(output_writer_array(output))->count, 0);
    write_half(output, 0, 0);
    write_half(output, 0, 1);
    assert_true(output_writer_advance(output, &error));
    assert_half_resumed(output, 1);
    write_half(output, 1, 0);
    assert_true(commit(output));
    assert_published();
}

static void a_gap_in_any_array_prevents_the_commit(void **state) {
    (void)state;
    write_first_halves();
    OutputWriter *output = open_output();
    assert_true(output_writer_advance(output, &error));
    write_half(output, 1, 0);
    assert_false(commit(output));
    assert_non_null(strstr(error.message, "40 voxels were written to 'out', not 80"));
    assert_int_equal(count_matches("out"), 0);
}

static void assert_refused(const char *words) {
    assert_null(output_writer_open(&spec, &ranks, &workers, &warnings, &error));
    assert_int_equal(error.status, STATUS_REFUSED);
    assert_non_null(strstr(error.message, words));
    error = (Error){0};
}

static void a_change_to_a_later_array_is_refused(void **state) {
    (void)state;
    write_first_halves();
    ArraySpec changed[ARRAYS] = {arrays[0], arrays[1]};
    changed[1].type = DTYPE_U16;
    spec.arrays = changed;
    assert_refused("the job has changed");
}

static void a_format_is_not_asked_for_what_it_lacks(void **state) {
    (void)state;
    spec.format = &format_raw;
    assert_refused("only one array");
    spec.arrays = &arrays[1];
    spec.array_count = 1;
    assert_refused("cannot have chunks");
    assert_int_equal(count_matches("*"), 0);
}

#define IN_WORKSPACE(test) cmocka_unit_test_setup_teardown(test, enter_workspace, leave_workspace)

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_WORKSPACE(each_array_continues_from_its_own_journal),
        IN_WORKSPACE(only_the_array_that_lost_its_file_is_begun_again),
        IN_WORKSPACE(a_gap_in_any_array_prevents_the_commit),
        IN_WORKSPACE(a_change_to_a_later_array_is_refused),
        IN_WORKSPACE(a_format_is_not_asked_for_what_it_lacks)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
